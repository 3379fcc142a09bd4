# A minimal Debian with time zones and CA certificates. It has no Python and no Salt.
from: {bootstrap: debian, suite: bookworm}
config:
  cmd: [bash]
