{%- from 'postgres/map.jinja' import by_hand %}
{%- set snakeoil = '/etc/ssl/private/ssl-cert-snakeoil.key' %}

postgres-command:
  file.managed:
    - name: /usr/local/bin/postgres-server
    - source: salt://postgres/files/postgres-server
    - mode: '0755'

postgres-baked:
  pgsql.baked:
    - by_hand: {{ by_hand }}
    - order: last
    - require:
        - pgsql: postgres-running

{%- if not salt['file.file_exists'](snakeoil) and not salt['file.directory_exists']('/etc/postgresql') %}
# The package brings this pair along. If it stayed, it would have to be made at every first start, as root.
postgres-unused-snakeoil:
  cmd.run:
    - name: >-
        find {{ snakeoil }} /etc/ssl/certs '(' -name 'ssl-cert-snakeoil.*' -o -lname 'ssl-cert-snakeoil.*' ')' -delete
    - unless: grep -rqsF ssl-cert-snakeoil.key /etc
    - order: last
    - require:
        - pkg: postgres-packages
{%- endif %}
