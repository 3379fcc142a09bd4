# A minimal Debian with time zones and CA certificates. It has no Python and no Salt.
from: {bootstrap: debian, suite: bookworm}
config:
  cmd: [bash]
tests:
  - {name: has time zones and certificates, run: test -s /usr/share/zoneinfo/UTC -a -s /etc/ssl/certs/ca-certificates.crt}
  - {name: has no Python, run: "! command -v python3"}
