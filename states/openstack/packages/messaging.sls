openstack-messaging-packages:
  pkg.installed:
    - pkgs: [rabbitmq-server, memcached]
    - install_recommends: false
