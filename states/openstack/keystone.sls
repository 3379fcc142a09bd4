{%- from 'openstack/macros.jinja' import openstack, api, database_url, transport_url with context %}
{%- set keystone = openstack.keystone %}

include:
  - openstack.packages.control

{{ api('keystone', '/etc/keystone/keystone.conf', {
     'DEFAULT': {'transport_url': transport_url(), 'use_stderr': true},
     'database': {'connection': database_url('keystone')},
     'cache': {'enabled': true, 'backend': 'dogpile.cache.memcached', 'memcache_servers': openstack.cache.address},
     'oslo_messaging_notifications': {'driver': 'messagingv2'},
   }, '/usr/bin/uwsgi-core --plugin python3 --http-socket :5000 --wsgi-file /usr/bin/keystone-wsgi-public' ~
      ' --master --lazy-apps --need-app --enable-threads --threads 4 --die-on-term --buffer-size 16384') }}

openstack-keystone-keys:
  cmd.run:
    - name: >-
        keystone-manage fernet_setup --keystone-user keystone --keystone-group keystone &&
        keystone-manage credential_setup --keystone-user keystone --keystone-group keystone
    - creates: /etc/keystone/credential-keys/0
    - require:
        - file: openstack-keystone-config

openstack-keystone-bootstrap:
  cmd.run:
    - name: keystone-manage bootstrap && touch ~/bootstrapped
    - runas: keystone
    - env:
        OS_BOOTSTRAP_PASSWORD: {{ keystone.admin_password | yaml_encode }}
        OS_BOOTSTRAP_REGION_ID: {{ openstack.region | yaml_encode }}
        OS_BOOTSTRAP_PUBLIC_URL: {{ keystone.url }}/v3
        OS_BOOTSTRAP_INTERNAL_URL: {{ keystone.url }}/v3
    - creates: /var/lib/keystone/bootstrapped
    - require:
        - cmd: openstack-keystone-schema
        - cmd: openstack-keystone-keys
    - require_in:
        - service: openstack-keystone

# Lets root run `openstack --os-cloud admin`.
openstack-client:
  file.serialize:
    - name: /etc/openstack/clouds.yaml
    - serializer: yaml
    - dataset:
        clouds:
          admin:
            region_name: {{ openstack.region | yaml_encode }}
            auth:
              auth_url: {{ keystone.url }}/v3
              username: admin
              password: {{ keystone.admin_password | yaml_encode }}
              project_name: admin
              user_domain_id: default
              project_domain_id: default
    - mode: '0600'
    - makedirs: true
    - show_changes: false

openstack-catalog:
  cmd.script:
    - source: salt://openstack/files/register_services.py
    - stdin: {{ {'region': openstack.region, 'services': keystone.services} | json | json }}
    - stateful: true
    - require:
        - http: openstack-keystone-answers
        - file: openstack-client
