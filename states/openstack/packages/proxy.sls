openstack-proxy-packages:
  pkg.installed:
    - pkgs: [haproxy]
    - install_recommends: false
