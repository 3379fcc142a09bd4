# Glance's libraries bring daemons that only a machine with disks can run.
openstack-unused-units:
  file.symlink:
    - names:
{%- for unit in ('iscsid.service', 'iscsid.socket', 'open-iscsi.service', 'systemd-udevd.service', 'udev.service') %}
        - /etc/systemd/system/{{ unit }}
{%- endfor %}
    - target: /dev/null
    - makedirs: true

# The libraries without Debian's service packages, which would start each API on SQLite before it is configured.
openstack-control-packages:
  pkg.installed:
    - pkgs: [python3-keystone, glance-common, python3-openstackclient, uwsgi-core, uwsgi-plugin-python3]
    - install_recommends: false
    - require:
        - file: openstack-unused-units
