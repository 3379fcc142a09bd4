# A node of os-control-noha with HAProxy.
from: salt-minion
steps:
  - sls_build: [openstack.packages.proxy]
init: true
config: {entrypoint: [], cmd: []}
tests:
  - {name: has HAProxy, run: haproxy -v}
