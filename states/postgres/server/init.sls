{%- from 'postgres/map.jinja' import by_hand, image %}
include:
  - postgres.server.install
  - postgres.server.config
  - postgres.server.{{ 'by_hand' if by_hand else 'service' }}
{%- if image %}
  - postgres.server.image
{%- endif %}
