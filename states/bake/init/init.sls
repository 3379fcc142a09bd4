# What `init: true` adds to an image: bake's service manager, copied from the build's own, and a Python to run it.
{% set source = '/.bake/guest/bake_guest/services' %}
{% set library = '/usr/local/lib/bake/python' %}

bake-init-python:
  pkg.installed:
    - name: python3
    - install_recommends: false

{% for file in salt['file.readdir'](source) | sort if file.endswith('.py') %}
{{ library }}/bake_services/{{ file }}:
  file.managed:
    - source: {{ source }}/{{ file }}
    - mode: '0644'
    - makedirs: true
    - dir_mode: '0755'
    - onchanges_in:
      - cmd: bake-init-compiled
{% endfor %}

# By hash, because an image's file times may be clamped.
bake-init-compiled:
  cmd.run:
    - name: /usr/bin/python3 -I -B -m compileall -q -f --invalidation-mode checked-hash {{ library }}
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
