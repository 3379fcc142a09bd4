classes:
  - cluster
applications:
  - openstack.proxy
parameters:
  roles: [proxy]
  openstack:
    proxy:
      keystone:
        port: 5000
        servers: ['${deployment:nodes:ctl01:mgmt}']
      glance:
        port: 9292
        servers: ['${deployment:nodes:ctl02:mgmt}']
