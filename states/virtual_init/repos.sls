{%- from 'virtual_init/map.jinja' import system %}

{%- for name, repo in (system.repo or {}).items() if repo %}
{%- set id = 'virtual_init-repo-' ~ name %}
{#- apt ignores a file whose name has other characters. #}
{%- set file = name | string | regex_replace('[^A-Za-z0-9_-]', '_') %}
{%- set list_file = '/etc/apt/sources.list.d/' ~ file ~ '.list' %}
{%- set pin_file = '/etc/apt/preferences.d/' ~ file %}
{%- set key_file = '/etc/apt/keyrings/' ~ file ~ '.key' %}
{%- set keyring = '/etc/apt/keyrings/' ~ file ~ '.gpg' %}

{%- if not repo.get('enabled', true) %}
{{ id | yaml_encode }}:
  file.absent:
    - names: {{ [list_file, pin_file, key_file, keyring] | json }}
{%- else %}

{%- set options = [] %}
{%- if repo.get('architectures') %}
  {%- set wanted = repo.architectures %}
  {%- do options.append('arch=' ~ (wanted if wanted is string else wanted | join(',')) | replace(' ', '')) %}
{%- endif %}

{%- if repo.get('key') or repo.get('key_url') or repo.get('key_id') %}
{%- do options.append('signed-by=' ~ keyring) %}
{{ (id ~ '-key') | yaml_encode }}:
  file.managed:
    - name: {{ key_file }}
    - makedirs: true
  {%- if repo.get('key') %}
    - contents: {{ repo.key | yaml_encode }}
  {%- else %}
    {%- set server = repo.get('key_server', 'keyserver.ubuntu.com') | regex_replace('^\\w+://|:\\d+$', '') %}
    {%- set lookup = 'https://' ~ server ~ '/pks/lookup?op=get&options=mr&search=0x' ~ repo.get('key_id') %}
    - source: {{ (repo.get('key_url') or lookup) | yaml_encode }}
    - skip_verify: true
  {%- endif %}
  # apt tells a key's format by its file's name, and gnupg need not be installed.
  cmd.script:
    - source: salt://virtual_init/files/make-keyring
    - args: {{ key_file }} {{ keyring }}
    # A layer keeps whole seconds, so the two may be equally old.
    - unless: test -e {{ keyring }} && ! test {{ key_file }} -nt {{ keyring }}
    - require:
        - file: {{ key_file }}
{%- endif %}

{%- if repo.get('source') %}
{%- set type, own_options, rest = repo.source | trim | regex_match('(\\S+)\\s+(?:\\[(.*?)\\]\\s*)?(.*)') %}
{%- set options = options + (own_options or '').split() %}
{{ id | yaml_encode }}:
  file.managed:
    - name: {{ list_file }}
    - contents: {{ (type ~ (' [' ~ options | join(' ') ~ '] ' if options else ' ') ~ rest) | yaml_encode }}
{%- endif %}

{%- set stanzas = [] %}
{%- for pin in (repo.get('pin') or []) + (repo.get('pinning') or {}) | dictsort | map('last') | list %}
  {%- if pin.get('enabled', true) %}
    {%- do stanzas.append('Package: %s\nPin: %s\nPin-Priority: %s' % (pin.get('package', '*'), pin.pin, pin.priority)) %}
  {%- endif %}
{%- endfor %}
{%- if stanzas %}
{{ (id ~ '-pins') | yaml_encode }}:
  file.managed:
    - name: {{ pin_file }}
    - contents: {{ stanzas | join('\n\n') | yaml_encode }}
{%- endif %}

{%- endif %}
{%- endfor %}
