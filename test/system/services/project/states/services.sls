greeter-package:
  pkg.installed:
    - sources:
      - greeter: salt://files/greeter.deb

started-by-its-package:
  cmd.run:
    - name: greet 7001 >/srv/first-greeting

/etc/greeting:
  file.managed:
    - contents: changed

greeter:
  service.running:
    - watch:
      - file: /etc/greeting

{% for name, port in [('second', 7002), ('unwanted', 7003)] %}
/etc/systemd/system/{{ name }}.service:
  file.managed:
    - contents: |
        [Unit]
        After=greeter.service
        [Service]
        PassEnvironment=PASSED
        ExecStartPre=/bin/sh -c 'env >/srv/{{ name }}-environment'
        ExecStart=/usr/bin/greeter {{ port }}
        [Install]
        WantedBy=multi-user.target
{% endfor %}

second:
  service.running:
    - enable: true

direct-calls:
  cmd.run:
    - name: systemctl enable --now unwanted && greet 7003 && greet 7001 >/srv/second-greeting

unwanted:
  service.dead:
    - enable: false

# The shape of the postgres-formula in bake_image mode: a command starts the daemon, and requisites name a service.
by-hand-running:
  cmd.run:
    - name: cp /usr/bin/greeter /srv/postgres && /srv/postgres 7004 fork >/dev/null 2>&1
    - unless: greet 7004

/srv/by-hand.conf:
  file.managed:
    - contents: read at start
    - watch_in:
      - service: by-hand-running

uses-the-daemon:
  cmd.run:
    - name: greet 7004
    - require:
      - service: by-hand-running
