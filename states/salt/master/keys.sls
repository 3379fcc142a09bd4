{%- from 'salt/map.jinja' import defaults, in_build with context %}
{%- set master = salt['salt_formula.role']('master', defaults) %}
{%- set pki = master.get('options', {}).get('pki_dir', '/etc/salt/pki/master') %}
{#- A volume of keys hides the image's, so salt-entrypoint fills it from a second copy. #}
{%- set folders = [pki ~ '/minions'] + (['/etc/salt/preseed'] if in_build else []) %}

{%- for minion in master.get('accepted_keys', []) %}
{%-   for folder in folders %}

{{ (folder ~ '/' ~ minion.name) | json }}:
  file.managed:
{%-     if minion.get('key') %}
    - contents: {{ minion.key | json }}
{%-     else %}
    - source: {{ minion.source | json }}
{%-     endif %}
    - mode: '0644'
    - makedirs: true
    - dir_mode: '0755'
{%-   endfor %}
{%- endfor %}
