{%- from 'virtual_init/map.jinja' import system %}

{#- Those with no options share one run of the package manager. #}
{%- set plain = (system.get('pkgs') or []) | list %}
{%- set others = {} %}
{%- for name, package in (system.get('package') or {}).items() %}
  {%- if package is mapping and package %}
    {%- do others.update({name: package}) %}
  {%- else %}
    {%- do plain.append(name) %}
  {%- endif %}
{%- endfor %}

{%- if system.get('upgrade') %}
virtual_init-upgrade:
  pkg.uptodate:
    - refresh: true
    - dist_upgrade: true
{%- endif %}

{%- if plain %}
virtual_init-packages:
  pkg.installed:
    - pkgs: {{ plain | unique | json }}
{%- endif %}

{%- for name, package in others.items() %}
{%- set version = package.get('version') %}
{%- set function = version if version in ('latest', 'purged', 'removed') else 'installed' %}
{{ ('virtual_init-package-' ~ name) | yaml_encode }}:
  pkg.{{ function }}:
    - name: {{ package.get('name', name) | yaml_encode }}
  {%- if version and function == 'installed' %}
    - version: {{ version | string | yaml_encode }}
  {%- endif %}
  {%- if package.get('fromrepo') or package.get('repo') %}
    - fromrepo: {{ (package.get('fromrepo') or package.repo) | yaml_encode }}
  {%- endif %}
  {%- if 'hold' in package and function == 'installed' %}
    - hold: {{ package.hold | to_bool }}
  {%- endif %}
{%- endfor %}
