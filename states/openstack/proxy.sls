include:
  - openstack.packages.proxy

openstack-haproxy:
  file.managed:
    - name: /etc/haproxy/haproxy.cfg
    - source: salt://openstack/files/haproxy.cfg.jinja
    - template: jinja
    - check_cmd: haproxy -c -f
  service.running:
    - name: haproxy
    - enable: true
    - watch:
        - file: openstack-haproxy
