# What every node knows: where things are.
classes:
  - deployment
parameters:
  linux:
    system:
      timezone: Etc/UTC
  openstack:
    region: RegionOne
    database:
      host: ${deployment:nodes:dbs01:mgmt}
    messaging:
      host: ${deployment:nodes:msg01:mgmt}
    cache:
      address: ${deployment:nodes:msg01:mgmt}:11211
    keystone:
      url: http://${deployment:nodes:prx01:mgmt}:5000
    glance:
      url: http://${deployment:nodes:prx01:mgmt}:9292
