postgres-enabled:
  service.enabled:
    - name: postgresql
    - require:
        - pkg: postgres-packages

postgres-running:
  pgsql.running:
    - require:
        - pgsql: postgres-access
    - watch:
        - pgsql: postgres-settings
