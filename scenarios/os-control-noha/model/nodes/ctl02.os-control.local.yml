classes:
  - role.glance
