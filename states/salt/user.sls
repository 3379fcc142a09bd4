{%- from 'salt/map.jinja' import defaults, in_build with context %}
{%- set user = defaults.user %}
{%- set existing = salt['user.info'](user.name) %}
{#- A fixed id lets a volume outlive its image. #}
{%- set id = user.id if in_build and not existing else none %}

salt-user:
  group.present:
    - name: {{ user.name }}
    - system: true
    - gid: {{ id | json }}
  user.present:
    - name: {{ user.name }}
    - system: true
    - uid: {{ id | json }}
    - gid: {{ existing.get('gid', user.name) }}
    - home: {{ salt['pillar.get']('linux:system:user:salt:home', existing.get('home', user.home)) | json }}
    - shell: {{ existing.get('shell', '/usr/sbin/nologin') }}
    - remove_groups: false
    - require:
      - group: salt-user
