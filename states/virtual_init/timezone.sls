{%- from 'virtual_init/map.jinja' import system, offline %}

{%- if system.timezone %}
{%- set path = '/usr/share/zoneinfo/' ~ system.timezone %}

{%- if not offline and not salt['file.directory_exists']('/usr/share/zoneinfo') %}
virtual_init-tzdata:
  pkg.installed:
    - name: tzdata
{%- endif %}

virtual_init-timezone-is-known:
  file.exists:
    {#- A region, such as Europe, is a folder there. #}
    - name: {{ (path ~ '/CITY' if salt['file.directory_exists'](path) else path) | yaml_encode }}

# Written as files, since timezone.system asks systemd where that is installed, and reads the hardware clock.
virtual_init-localtime:
  file.symlink:
    - name: /etc/localtime
    - target: {{ path | yaml_encode }}
    - force: true
    - require:
        - file: virtual_init-timezone-is-known

virtual_init-timezone:
  file.managed:
    - name: /etc/timezone
    - contents: {{ system.timezone | yaml_encode }}
    - require:
        - file: virtual_init-timezone-is-known
{%- endif %}
