{%- from 'virtual_init/map.jinja' import system, offline %}
{%- set groups = system.get('group') or {} %}

{%- macro arguments(given, names) %}
  {%- for key, argument in names.items() if given.get(key) is not none %}
    - {{ argument }}: {{ given[key] | yaml_encode }}
  {%- endfor %}
{%- endmacro %}

{%- for name, group in groups.items() if (group or {}).get('enabled', true) %}
{{ ('virtual_init-group-' ~ name) | yaml_encode }}:
  group.present:
    - name: {{ (group or {}).get('name', name) | yaml_encode }}
    {{- arguments(group or {}, {'gid': 'gid', 'system': 'system'}) }}
{%- endfor %}

{%- for key, user in (system.get('user') or {}).items() %}
{%- set user = user or {} %}
{%- set name = user.get('name', key) %}
{%- set id = 'virtual_init-user-' ~ key %}
{%- set enabled = user.get('enabled', true) %}

{%- set gid = user.get('gid') %}
{%- if enabled and gid is number %}
{{ (id ~ '-group') | yaml_encode }}:
  group.present:
    - name: {{ name | yaml_encode }}
    - gid: {{ gid }}
    - unless: getent group {{ gid }}
{%- endif %}

{{ id | yaml_encode }}:
{%- if enabled %}
  user.present:
    - name: {{ name | yaml_encode }}
    - createhome: true
    - remove_groups: false
    {{- arguments(user, {'uid': 'uid', 'gid' if gid is not none else 'group': 'gid', 'home': 'home', 'shell': 'shell',
                         'full_name': 'fullname', 'system': 'system', 'password': 'password',
                         'hash_password': 'hash_password'}) }}
  {%- if user.get('groups') %}
    {#- Offline, the packages that bring some of the groups were skipped. #}
    - {{ 'optional_groups' if offline else 'groups' }}: {{ user.groups | json }}
  {%- endif %}
{%- else %}
  user.absent:
    - name: {{ name | yaml_encode }}
{%- endif %}

{%- set sudo = enabled and user.get('sudo') | to_bool %}
{%- if 'sudo' in user or not enabled %}
{{ (id ~ '-sudo') | yaml_encode }}:
  file.{{ 'managed' if sudo else 'absent' }}:
    {#- sudo ignores a file whose name has a dot. #}
    - name: /etc/sudoers.d/90-salt-user-{{ name | regex_replace('[^A-Za-z0-9_-]', '-') }}
  {%- if sudo %}
    - contents: {{ ('"' ~ name | replace('"', '\\"') ~ '" ALL=(ALL) NOPASSWD:ALL') | yaml_encode }}
    - mode: '0440'
    - makedirs: true
    - dir_mode: '0755'
    - require:
        - user: {{ id | yaml_encode }}
  {%- endif %}
{%- endif %}
{%- endfor %}

{%- for name, group in groups.items() if not (group or {}).get('enabled', true) %}
{{ ('virtual_init-group-' ~ name) | yaml_encode }}:
  group.absent:
    - name: {{ group.get('name', name) | yaml_encode }}
{%- endfor %}
