packages:
  pkg.installed:
    - pkgs: [systemd, python3-pip, python3-venv]
    - install_recommends: false

/srv/tiny-1-py3-none-any.whl:
  cmd.run:
    - name: |
        mkdir tiny-1.dist-info
        printf 'Metadata-Version: 2.1\nName: tiny\nVersion: 1\n' >tiny-1.dist-info/METADATA
        printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' >tiny-1.dist-info/WHEEL
        touch tiny.py tiny-1.dist-info/RECORD
        python3 -m zipfile -c /srv/tiny-1-py3-none-any.whl tiny.py tiny-1.dist-info
    - cwd: /tmp

tiny:
  pip.installed:
    - no_index: true
    - find_links: /srv
    - extra_args: [--break-system-packages]

/opt/venv:
  virtualenv.managed

running-with-systemd-installed:
  service.running:
    - name: greeter
