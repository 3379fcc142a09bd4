from: salt-common
pillar:
  salt:
    minion:
      enabled: true
      source: {engine: pip}
steps:
  - sls_build: [salt.minion]
config:
  entrypoint: [/usr/local/bin/salt-entrypoint]
  cmd: [salt-minion]
  healthcheck: {test: [salt-health, minion], interval: 5s, timeout: 10s, start_period: 2m, retries: 3}
tests:
  - {name: runs a function, run: salt-call --local test.ping, stdout: 'True', start: false}
