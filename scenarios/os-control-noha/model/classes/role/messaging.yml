classes:
  - cluster
applications:
  - openstack.messaging
parameters:
  roles: [messaging]
  openstack:
    messaging:
      password: ${deployment:passwords:messaging}
