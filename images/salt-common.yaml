# Salt, its entrypoint, reclass and gitfs, with no role. The master and the minion share these layers.
from: base
pillar:
  salt:
    source: {engine: pip}
steps:
  - sls_build: [salt.install, salt.reclass, salt.gitfs]
tests:
  - {name: has Salt, run: salt-call --local test.ping, stdout: 'True'}
  - {name: has no compiler, run: '! command -v cc'}
