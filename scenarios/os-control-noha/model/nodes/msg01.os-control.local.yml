classes:
  - role.messaging
