{%- from 'virtual_init/map.jinja' import system, offline %}
{%- set can_generate = salt['file.file_exists']('/usr/sbin/locale-gen') %}
{%- set built_in = ['C', 'POSIX', 'C.UTF-8', 'C.utf8'] %}
{%- set wanted = {} %}
{%- for name, locale in (system.locale or {}).items() if (locale or {}).get('enabled', true) %}
  {%- do wanted.update({name: (locale or {}).get('default', false)}) %}
{%- endfor %}
{%- set to_generate = wanted | reject('in', built_in) | list %}

{%- if to_generate and offline and not can_generate %}
virtual_init-locale:
  test.show_notification:
    - text: This node has no network and no `locales` package, so linux:system:locale was skipped
{%- else %}

{%- if to_generate and not can_generate %}
virtual_init-locales:
  pkg.installed:
    - name: locales
{%- endif %}

{%- for name in to_generate %}
{{ ('virtual_init-locale-' ~ name) | yaml_encode }}:
  locale.present:
    - name: {{ name | yaml_encode }}
{%- endfor %}

{%- for name, default in wanted.items() if default %}
{%- if loop.last %}
# Written as a file, since locale.system asks systemd where that is installed.
virtual_init-default-locale:
  file.managed:
    - name: /etc/default/locale
    - contents: {{ ('LANG=' ~ name.split()[0] | quote) | yaml_encode }}
{%- endif %}
{%- endfor %}

{%- endif %}
