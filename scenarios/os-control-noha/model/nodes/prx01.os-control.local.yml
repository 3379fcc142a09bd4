classes:
  - role.proxy
