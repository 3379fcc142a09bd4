{#- Nothing before the packages depends on roles, databases or settings, so their install stays cached. #}
{%- from 'postgres/map.jinja' import postgres, image %}
{%- set provisional = '/etc/postgresql-common/createcluster.d/salt.conf' %}

{%- if not salt['file.directory_exists']('/etc/postgresql') %}
# The package makes the cluster, but must not start it before it is configured.
postgres-hold-start:
  file.managed:
    - name: {{ provisional }}
    - makedirs: true
    - dir_mode: '0755'
    - contents:
        - start_conf = 'manual'
  {%- if image %}
        - ssl = off
        - initdb_options = '--no-sync'
  {%- endif %}
    - require_in:
        - pkg: postgres-packages
{%- endif %}

postgres-packages:
  pkg.installed:
    - name: {{ ('postgresql-' ~ postgres.version if postgres.get('version') else 'postgresql') | yaml_encode }}
    - install_recommends: false

{%- if postgres.get('pkgs_extra') %}
postgres-extra-packages:
  pkg.installed:
    - pkgs: {{ postgres.pkgs_extra | json }}
    - install_recommends: false
    - require:
        - pkg: postgres-packages
{%- endif %}

{%- set locales = [(postgres.get('cluster') or {}).get('locale')] %}
{%- for database in (postgres.get('databases') or {}).values() if database is mapping %}
  {%- do locales.extend([database.get('lc_collate'), database.get('lc_ctype')]) %}
{%- endfor %}
{%- for locale in locales | select | reject('in', ['C', 'POSIX', 'C.UTF-8', 'C.utf8']) | list | unique %}
{{ ('postgres-locale-' ~ locale) | yaml_encode }}:
  locale.present:
    - name: {{ locale | yaml_encode }}
    - require:
        - pkg: postgres-packages
    - require_in:
        - pgsql: postgres-cluster
    # A server sees only the locales that existed when it started.
    - watch_in:
        - pgsql: postgres-running
{%- endfor %}

postgres-cluster:
  pgsql.created:
    - provisional_while: {{ provisional }}
    - require:
        - pkg: postgres-packages

postgres-release-start:
  file.absent:
    - name: {{ provisional }}
    - require:
        - pgsql: postgres-cluster
