absent:
  service.running

/etc/systemd/system/crashing.service:
  file.managed:
    - contents: |
        [Service]
        ExecStart=/bin/sh -c 'echo bad configuration >&2; exit 7'
        Restart=always

crashing:
  service.running

/etc/systemd/system/quitting.service:
  file.managed:
    - contents: |
        [Service]
        ExecStart=/bin/true

quitting:
  service.running

Atlantis/Capital:
  timezone.system
