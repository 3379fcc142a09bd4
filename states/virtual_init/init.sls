# A node's baseline, from pillar linux:system in the shapes of Fuel's model. See docs/virtual-init.md.
{%- from 'virtual_init/map.jinja' import system, offline %}
{%- set parts = {
      'repos': ['repo'],
      'packages': ['pkgs', 'package', 'upgrade'],
      'users': ['group', 'user'],
      'locale': ['locale'],
      'timezone': ['timezone'],
    } %}
{%- set included = [] %}
{%- set skipped = [] %}
{%- for part, keys in parts.items() if system.get('enabled', true) %}
  {%- set given = keys | select('in', system) | list %}
  {%- if offline and part in ('repos', 'packages') %}
    {%- do skipped.extend(given) %}
  {%- elif given %}
    {%- do included.append('virtual_init.' ~ part) %}
  {%- endif %}
{%- endfor %}

include: {{ included | json }}

virtual_init:
{%- if skipped %}
  test.show_notification:
    - text: 'This node has no network, so these keys of linux:system were skipped: {{ skipped | join(', ') }}'
{%- else %}
  test.nop: []
{%- endif %}
