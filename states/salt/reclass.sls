{#- Debian's reclass is the salt-formulas fork. #}
{%- from 'salt/map.jinja' import defaults, source with context %}
{%- set parser = '/usr/lib/python3/dist-packages/reclass/values/parser_funcs.py' %}

salt-reclass:
  pkg.installed:
    - name: reclass
    - install_recommends: false
    - env: {{ defaults.repeatable | json }}

# reclass 1.7.0 fails on a nested reference, ${a:${b}}, with Python 3.10 and later.
salt-reclass-fixed:
  file.replace:
    - name: {{ parser }}
    - pattern: 'collections\.Iterable'
    - repl: collections.abc.Iterable
    - backup: false
    - require:
      - pkg: salt-reclass
  cmd.run:
    - name: /usr/bin/python3 -m py_compile {{ parser }}
    - env: {{ defaults.repeatable | json }}
    - onchanges:
      - file: salt-reclass-fixed

{%- for module in defaults.reclass.modules if source.engine != 'pip' %}

{{ defaults.reclass.library }}/{{ module }}:
  file.symlink:
    - target: /usr/lib/python3/dist-packages/{{ module }}
    - makedirs: true
{%- endfor %}
