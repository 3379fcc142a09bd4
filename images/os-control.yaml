# A node of os-control-noha with Keystone, Glance and the OpenStack client, none of them configured.
from: salt-minion
steps:
  - sls_build: [openstack.packages.control]
init: true
config: {entrypoint: [], cmd: []}
tests:
  - {name: has the OpenStack programs, run: keystone-manage --version && glance-manage --version && openstack --version}
