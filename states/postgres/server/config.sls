postgres-settings:
  pgsql.configured:
    - require:
        - pgsql: postgres-cluster

postgres-access:
  pgsql.guarded:
    - require:
        - pgsql: postgres-cluster
