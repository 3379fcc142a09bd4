# A node of os-control-noha with RabbitMQ and memcached.
from: salt-minion
steps:
  - sls_build: [openstack.packages.messaging]
init: true
config: {entrypoint: [], cmd: []}
tests:
  - {name: runs both services, run: systemctl is-active rabbitmq-server && systemctl is-active memcached}
