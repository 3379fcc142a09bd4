# A master and two minions: the smallest lab in which to try states and targets.
cluster:
  domain: minimal.local
  states: [verify]

virtual:
  nodes:
    control: [ctl01]
    compute: [cmp001]
  ctl01: {grains: {roles: [control]}}
  cmp001: {grains: {roles: [compute]}}

stages:
  verify:
    - {target: "not cfg01.*", run: systemctl is-active salt-minion}

tests:
  - {name: reaches the master by name, node: ctl01, run: "bash -c ': > /dev/tcp/cfg01/4506'"}
  - {name: knows the other minion, node: cmp001, run: getent hosts ctl01, stdout: ctl01.minimal.local}
