# An OpenStack control plane from Debian's packages: Keystone and Glance behind HAProxy, on PostgreSQL, RabbitMQ
# and memcached. See docs/openstack.md.
cluster:
  domain: os-control.local
  states: [infrastructure, identity, image]
  model: os-control-noha/model
  pod: os-control-noha/pod.yaml
  installer: os-control-noha/idf-pod.yaml
  passwords: [admin, messaging, keystone_database, glance_database, glance]

virtual:
  nodes:
    infrastructure: [dbs01, msg01, prx01]
    control: [ctl01, ctl02]
  dbs01: {image: os-database}
  msg01: {image: os-messaging}
  prx01: {image: os-proxy}
  ctl01: {image: os-control}
  ctl02: {image: os-control}

stages:
  infrastructure:
    - - {target: 'I@postgres:users', sls: [postgres]}
      - {target: 'I@roles:messaging', sls: [openstack.messaging]}
      - {target: 'I@roles:proxy', sls: [openstack.proxy]}
  identity:
    - {target: 'I@roles:keystone', sls: [openstack.keystone]}
  image:
    - {target: 'I@roles:glance', sls: [openstack.glance]}

tests:
  - name: Keystone issues a token through HAProxy
    node: ctl01
    run: openstack --os-cloud admin token issue
    stdout: project_id
  - name: an image comes back from Glance as it was uploaded
    node: ctl01
    timeout: 3m
    run: |
      set -e
      export OS_CLOUD=admin
      cd "$(mktemp -d)"
      head -c 4000000 /dev/urandom >sent
      id=$(openstack image create --disk-format raw --container-format bare --file sent -f value -c id round-trip)
      openstack image save --file received "$id"
      openstack image delete "$id"
      cmp sent received
      rm -r "$PWD"
