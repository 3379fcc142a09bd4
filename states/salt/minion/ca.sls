{%- from 'salt/map.jinja' import defaults with context %}
{%- set authorities = salt['salt_formula.authorities'](defaults) %}

{%- if authorities %}
include:
  - salt.minion

salt-authorities:
  cmd.run:
    - name: /usr/local/bin/salt-certificates minion
    - creates: {{ authorities.values() | map(attribute='cert_file') | list | json }}
    - require:
      - file: salt-minion-config
{%- endif %}
