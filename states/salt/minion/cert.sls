{%- from 'salt/map.jinja' import defaults with context %}

{%- for name, cert in salt['salt_formula.wanted_certificates'](defaults).items() %}

{{ cert.key_file | json }}:
  x509.private_key_managed:
    - keysize: {{ cert.bits | json }}
    - user: {{ cert.user | json }}
    - group: {{ cert.group | json }}
    - mode: {{ cert.key_mode | json }}
    - makedirs: true
    - dir_mode: '0755'

{{ cert.cert_file | json }}:
  x509.certificate_managed:
    - ca_server: {{ cert.host | json }}
    - signing_policy: {{ cert.policy | json }}
    - private_key: {{ cert.key_file | json }}
    - CN: {{ cert.common_name | json }}
    - subjectAltName: {{ cert.alternative_names | json }}
    - days_remaining: {{ cert.days_remaining }}
    - user: {{ cert.user | json }}
    - group: {{ cert.group | json }}
    - mode: '0644'
    - makedirs: true
    - require:
      - x509: {{ cert.key_file | json }}

{%-   for file, parts, mode in ((cert.ca_file, [], '0644'), (cert.all_file, [cert.key_file, cert.cert_file], cert.key_mode)) if file %}

{{ ('salt-cert-' ~ name ~ '-' ~ file) | json }}:
  file.managed:
    - name: {{ file | json }}
    - source: salt://salt/files/chain.pem
    - template: jinja
    - context: {{ {'parts': parts, 'host': cert.host, 'policy': cert.policy} | json }}
    - user: {{ cert.user | json }}
    - group: {{ cert.group | json }}
    - mode: {{ mode | json }}
    - makedirs: true
    - dir_mode: '0755'
    - show_changes: false
    - require:
      - x509: {{ cert.cert_file | json }}
{%-   endfor %}
{%- endfor %}
