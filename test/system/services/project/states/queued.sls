/srv/greeter.deb:
  file.managed:
    - source: salt://files/greeter.deb

install:
  cmd.run:
    - name: apt-get install -y /srv/greeter.deb

answers:
  cmd.run:
    - name: greet 7001
    - env: {RUN: {{ pillar.run | json }}}
