# The pod descriptor: each node's size and addresses.
nodes:
  - name: prx01
    node: {cpus: 2, memory: 512M}
    interfaces: [{address: 10.167.1.10}, {address: 10.167.4.10}]
  - name: ctl01
    node: {cpus: 2, memory: 2G}
    interfaces: [{address: 10.167.1.11}, {address: 10.167.4.11}]
  - name: ctl02
    node: {cpus: 2, memory: 2G}
    interfaces: [{address: 10.167.1.12}, {address: 10.167.4.12}]
  - name: msg01
    node: {cpus: 2, memory: 1G}
    interfaces: [{address: 10.167.1.41}, {address: 10.167.4.41}]
  - name: dbs01
    node: {cpus: 2, memory: 1G}
    interfaces: [{address: 10.167.1.51}, {address: 10.167.4.51}]
