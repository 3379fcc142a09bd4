{#- What salt-entrypoint needs of an image. #}
{%- from 'salt/map.jinja' import defaults with context %}

include:
  - salt.user

# With these, the daemons also run as the salt user. Started as root, they take them back.
salt-folders:
  file.directory:
    - names:
      - /etc/salt/pki
      - /etc/salt/minion.d
      - /run/salt
      - /var/cache/salt
      - /var/log/salt
    - user: {{ defaults.user.name }}
    - group: {{ defaults.user.name }}
    - makedirs: true
    - require:
      - file: /etc/salt
      - user: salt-user

/etc/salt:
  file.directory: []

{%- for role in ('master', 'minion') %}

/etc/salt/{{ role }}:
  file.managed:
    - contents:
      - '# Options belong in {{ role }}.d. salt-entrypoint writes this file at each start.'
      - 'include: /run/salt/{{ role }}.conf'
    - require:
      - file: /etc/salt

/run/salt/{{ role }}.conf:
  file.managed:
    - replace: false
    - require:
      - file: /run/salt
{%- endfor %}

{%- for daemon in defaults.daemons %}

/etc/systemd/system/{{ daemon }}.service.d/container.conf:
  file.managed:
    - source: salt://salt/files/container.conf
    - template: jinja
    - context: {daemon: {{ daemon }}}
    - makedirs: true
{%- endfor %}
