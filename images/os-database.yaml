# A node of os-control-noha with PostgreSQL installed. Its stage configures and starts the cluster.
from: salt-minion
steps:
  - sls_build: [postgres.server.install]
init: true
config: {entrypoint: [], cmd: []}
tests:
  - {name: has a cluster, run: pg_lsclusters, stdout: main}
