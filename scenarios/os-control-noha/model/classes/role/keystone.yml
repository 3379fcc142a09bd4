classes:
  - cluster
applications:
  - openstack.keystone
parameters:
  roles: [keystone]
  openstack:
    messaging:
      password: ${deployment:passwords:messaging}
    keystone:
      admin_password: ${deployment:passwords:admin}
      database_password: ${deployment:passwords:keystone_database}
      services:
        glance:
          type: image
          url: ${openstack:glance:url}
          password: ${deployment:passwords:glance}
