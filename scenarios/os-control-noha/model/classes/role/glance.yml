classes:
  - cluster
applications:
  - openstack.glance
parameters:
  roles: [glance]
  openstack:
    messaging:
      password: ${deployment:passwords:messaging}
    glance:
      password: ${deployment:passwords:glance}
      database_password: ${deployment:passwords:glance_database}
