classes:
  - cluster
applications:
  - postgres
parameters:
  postgres:
    users:
      keystone:
        password: ${deployment:passwords:keystone_database}
      glance:
        password: ${deployment:passwords:glance_database}
    databases:
      keystone: {owner: keystone}
      glance: {owner: glance}
    acls:
      - [host, keystone, keystone, '${deployment:nodes:ctl01:mgmt}/32']
      - [host, glance, glance, '${deployment:nodes:ctl02:mgmt}/32']
