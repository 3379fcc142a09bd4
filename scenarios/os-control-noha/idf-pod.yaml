# The installer descriptor: the networks, and which of a node's interfaces is on each.
idf:
  net_config:
    admin: {interface: 0, network: 10.167.1.0, mask: 24}
    mgmt: {interface: 1, network: 10.167.4.0, mask: 24}
