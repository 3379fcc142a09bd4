{%- from 'salt/map.jinja' import defaults, in_build with context %}
{%- import 'salt/role.jinja' as role with context %}
{%- import 'salt/content.jinja' as content with context %}
{%- set master = salt['salt_formula.role']('master', defaults) %}

{%- if master.enabled %}
{%-   set options = master.options %}
include:
  - salt.install
  - salt.user
  - salt.master.keys
{{ content.includes(options) }}

{{ role.installed('salt-master', master.package) }}
{{ content.formulas(master) }}
{{ role.configured(master) }}
{{ role.running('salt-master', 'master', master.service) }}

{%-   for daemon, option in (('salt-api', 'rest_cherrypy'), ('salt-syndic', 'syndic_master')) if option in options %}
{{ role.installed(daemon, dict(master.package, name=daemon)) }}
{#-     In an image, salt-entrypoint starts it beside the master. #}
{%-     if not in_build and not salt['salt_formula.is_installed']('salt-entrypoint') %}
{{ role.running(daemon, 'master', dict(master.service, name=daemon)) }}
{%-     endif %}
{%-   endfor %}

{%-   if not in_build and options.get('rest_cherrypy', {}).get('ssl_key') %}

salt-api-certificate:
  cmd.run:
    - name: /usr/local/bin/salt-certificates master
    - creates: {{ options.rest_cherrypy.ssl_key | json }}
    - require:
      - file: salt-master-config
{%-   endif %}
{%- endif %}
