{%- set openstack = pillar['openstack'] %}

include:
  - openstack.packages.messaging

openstack-memcached:
  file.managed:
    - name: /etc/memcached.conf
    - contents:
        - -m 64
        - -u memcache
        - -l {{ openstack.cache.address }}
  service.running:
    - name: memcached
    - enable: true
    - watch:
        - file: openstack-memcached

openstack-rabbitmq:
  service.running:
    - name: rabbitmq-server
    - enable: true

openstack-rabbitmq-user:
  rabbitmq_user.present:
    - name: openstack
    - password: {{ openstack.messaging.password | yaml_encode }}
    - perms:
        - '/': ['.*', '.*', '.*']
    - require:
        - service: openstack-rabbitmq
