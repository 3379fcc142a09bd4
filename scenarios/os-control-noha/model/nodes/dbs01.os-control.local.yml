classes:
  - role.database
