{%- from 'salt/map.jinja' import defaults, source with context %}

salt-python:
  pkg.installed:
    - pkgs: {{ defaults.pip.packages | json }}
    - install_recommends: false
    - env: {{ defaults.repeatable | json }}

salt-venv:
  salt_formula_venv.installed:
    - name: {{ defaults.venv }}
    - version: {{ source.version | json }}
    - pins: salt://salt/pins/{{ '3006' if source.version and source.version < '3007' else '3008' }}.txt
    - build_pins: salt://salt/pins/build.txt
    - unused: {{ defaults.pip.unused | json }}
    - uncompiled: {{ defaults.pip.uncompiled | json }}
    - environment: {{ defaults.repeatable | json }}
    - require:
      - pkg: salt-python

{%- for command in defaults.commands + defaults.daemons %}

/usr/local/bin/{{ command }}:
  file.symlink:
    - target: {{ defaults.venv }}/bin/{{ command }}
    - require:
      - salt_formula_venv: salt-venv
{%- endfor %}

{%- for daemon in defaults.daemons %}

/lib/systemd/system/{{ daemon }}.service:
  file.managed:
    - source: salt://salt/files/daemon.service
    - template: jinja
    - context: {daemon: {{ daemon }}}
    - makedirs: true
{%- endfor %}
