{%- from 'salt/map.jinja' import in_build with context %}

salt-tools:
  file.recurse:
    - name: /usr/local/lib/salt-tools/salt_tools
    - source: salt://salt/files/salt_tools
    - include_pat: '*.py'
    - dir_mode: '0755'
    - file_mode: '0644'

{%- for tool in ['certificates', 'syndicd'] + (['entrypoint', 'health'] if in_build else []) %}

/usr/local/bin/salt-{{ tool }}:
  file.managed:
    - source: salt://salt/files/tool.sh
    - template: jinja
    - context: {tool: {{ tool }}}
    - mode: '0755'
{%- endfor %}
