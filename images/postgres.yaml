# PostgreSQL with its data baked in. A child recipe adds roles and databases: see docs/postgres.md.
from: base
steps:
  - sls_build: [postgres]
config:
  cmd: [postgres-server]
  ports: [5432]
  volumes: [/var/lib/postgresql]
  # A fast shutdown. On SIGTERM the server would wait for its clients to leave.
  stop_signal: SIGINT
  healthcheck: {test: [pg_isready, -q], interval: 5s}
tests:
  - name: accepts connections
    run: pg_isready
  - name: is UTF8
    run: su postgres -c 'psql -Atc "SHOW server_encoding"'
    stdout: UTF8
  - name: asks for a password over TCP
    run: '! psql -w -h 127.0.0.1 -p "$(pg_conftool -s show port)" -U postgres -c "" 2>&1'
    stdout: no password supplied
