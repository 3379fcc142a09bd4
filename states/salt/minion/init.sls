{%- from 'salt/map.jinja' import defaults, in_build with context %}
{%- import 'salt/role.jinja' as role with context %}
{%- import 'salt/content.jinja' as content with context %}
{%- set minion = salt['salt_formula.role']('minion', defaults) %}

{%- if minion.enabled %}
{%-   set options = minion.options %}
{%-   set is_masterless = options.get('file_client') == 'local' %}
include:
  - salt.install
  - salt.user
{#-   No key belongs in an image. #}
{%-   if not in_build %}
  - salt.minion.ca
  - salt.minion.cert
{%-   endif %}
{{ content.includes(options) if is_masterless }}

{{ role.installed('salt-minion', minion.package) }}
{{ content.formulas(minion) if is_masterless }}
{{ role.configured(minion) }}
{{ role.running('salt-minion', 'minion', minion.service) }}
{%- endif %}
