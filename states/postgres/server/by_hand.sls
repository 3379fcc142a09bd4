# With bake_image, pg_ctl starts the server, and no init system is involved.
postgres-running:
  pgsql.running:
    - by_hand: true
    - require:
        - pgsql: postgres-access
    - watch:
        - pgsql: postgres-settings
