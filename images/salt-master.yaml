from: salt-common
pillar:
  salt:
    master:
      enabled: true
      source: {engine: pip}
steps:
  - sls_build: [salt.master, salt.reclass, salt.gitfs]
config:
  entrypoint: [/usr/local/bin/salt-entrypoint]
  cmd: [salt-master]
  ports: [4505, 4506]
  healthcheck: {test: [salt-health, master], interval: 5s, timeout: 10s, start_period: 2m, retries: 3}
tests:
  - {name: a worker answers, run: salt-health master}
  - {name: has a key, run: salt-key --finger-all, stdout: master.pub}
  - {name: has reclass and pygit2, run: "/opt/salt/bin/python -c 'import reclass.core, pygit2'"}
