# A PostgreSQL server with the roles, databases and rows of pillar `postgres`. See docs/postgres.md.
include:
  - postgres.server
  - postgres.objects
