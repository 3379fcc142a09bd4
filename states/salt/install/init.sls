{#- Salt itself, for either role. It reads only `source`, so a change of options installs nothing again. #}
{%- from 'salt/map.jinja' import in_build, source with context %}

include:
{%- if source.engine != 'present' %}
  - salt.install.{{ source.engine }}
{%- endif %}
{%- if in_build %}
  - salt.install.container
{%- endif %}
  - salt.install.tools

salt-source:
  test.nop:
    - require:
      - sls: salt.install.tools
{%- if source.engine != 'present' %}
      - sls: salt.install.{{ source.engine }}
{%- endif %}
{%- if in_build %}
      - sls: salt.install.container
{%- endif %}
