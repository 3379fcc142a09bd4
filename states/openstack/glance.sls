{%- from 'openstack/macros.jinja' import openstack, api, database_url, transport_url with context %}

include:
  - openstack.packages.control

{{ api('glance', '/etc/glance/glance-api.conf', {
     'DEFAULT': {
       'transport_url': transport_url(), 'use_stderr': true, 'workers': 1,
       'public_endpoint': openstack.glance.url, 'enabled_backends': 'local:file',
     },
     'database': {'connection': database_url('glance')},
     'glance_store': {'default_backend': 'local'},
     'local': {'filesystem_store_datadir': '/var/lib/glance/images'},
     'os_glance_staging_store': {'filesystem_store_datadir': '/var/lib/glance/staging'},
     'os_glance_tasks_store': {'filesystem_store_datadir': '/var/lib/glance/tasks'},
     'paste_deploy': {'flavor': 'keystone'},
     'keystone_authtoken': {
       'www_authenticate_uri': openstack.keystone.url, 'auth_url': openstack.keystone.url, 'auth_type': 'password',
       'username': 'glance', 'password': openstack.glance.password, 'project_name': 'service',
       'user_domain_id': 'default', 'project_domain_id': 'default', 'memcached_servers': openstack.cache.address,
     },
     'oslo_messaging_notifications': {'driver': 'messagingv2'},
   }, '/usr/bin/python3 -m glance.cmd.api --config-file /etc/glance/glance-api.conf') }}
