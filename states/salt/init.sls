{%- from 'salt/map.jinja' import defaults with context %}

include:
{%- for role in ('master', 'minion') if salt['salt_formula.is_wanted'](role) %}
  - salt.{{ role }}
{%- else %} []
{%- endfor %}
