classes:
  - role.keystone
