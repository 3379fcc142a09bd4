{#- Each role installs its own package: see role.jinja. #}
{%- from 'salt/map.jinja' import defaults, source with context %}
{%- set repository = source.get('repository') or source.get('repo') %}

{%- if repository %}
salt-repository:
  pkgrepo.managed:
{%-   set arguments = {'file': '/etc/apt/sources.list.d/salt.list'} %}
{%-   do arguments.update(repository if repository is mapping else {'name': repository}) %}
{%-   for key, value in arguments.items() %}
    - {{ {key: value} | json }}
{%-   endfor %}
{%- endif %}

# They would hide the package's commands.
salt-pip-commands-removed:
  file.absent:
    - names:
{%- for command in defaults.commands + defaults.daemons %}
      - /usr/local/bin/{{ command }}
{%- endfor %}
    - onlyif:
      - fun: file.directory_exists
        path: {{ defaults.venv }}
