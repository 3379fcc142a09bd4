# What `init: true` adds to an image: bake's service manager, copied from the build's own, and a Python to run it.
{% set source = '/.bake/guest/bake_guest/services' %}
{% set library = '/usr/local/lib/bake/python' %}

bake-init-python:
  pkg.installed:
    - name: python3
    - install_recommends: false

# Compiled by hash, because an image's file times may be clamped.
bake-init-library:
  cmd.run:
    - name: |
        set -e
        rm -rf {{ library }}/bake_services
        install -D -m 644 -t {{ library }}/bake_services {{ source }}/*.py
        /usr/bin/python3 -I -B -m compileall -q --invalidation-mode checked-hash {{ library }}
    - unless: diff -r -x __pycache__ {{ source }} {{ library }}/bake_services
    - require:
      - pkg: bake-init-python

{% for program, module in [('/usr/local/sbin/bake-init', 'init'), ('/usr/local/bin/systemctl', 'systemctl')] %}
{{ program }}:
  file.managed:
    - mode: '0755'
    - makedirs: true
    - contents: |
        #!/usr/bin/python3 -IBS
        import sys
        sys.path.append('{{ library }}')
        from bake_services.{{ module }} import main
        sys.exit(main())
{% endfor %}
