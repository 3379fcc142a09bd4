# Pillar salt:ROLE:KEY, or salt:KEY, overrides these two sections.
master:
  enabled: true
  package: {name: salt-master, ensure: installed}
  service: {name: salt-master, manage: true, ensure: running, enable: true}
  config: {manage: true, path: /etc/salt/master.d/master.conf, template: 'salt://salt/files/options.conf'}
minion:
  enabled: true
  package: {name: salt-minion, ensure: installed}
  service: {name: salt-minion, manage: true, ensure: running, enable: true}
  config: {manage: true, path: /etc/salt/minion.d/minion.conf, template: 'salt://salt/files/options.conf'}

daemons: [salt-master, salt-minion, salt-api, salt-syndic]
commands: [salt, salt-call, salt-cp, salt-key, salt-run, salt-ssh, salt-proxy]

# With any SOURCE_DATE_EPOCH, Python checks a .pyc by hash, so that it survives a change of file times.
repeatable: {SOURCE_DATE_EPOCH: '315532800', PYTHONDONTWRITEBYTECODE: '1', PYTHONHASHSEED: '0'}

venv: /opt/salt
pip:
  packages: [python3, python3-pip-whl, procps, iproute2]
  # Dependencies that only the command-line programs of other dependencies use.
  unused: [
    virtualenv, python-discovery, distlib, typer, typer-slim, shellingham, annotated-doc, rich, pygments,
    markdown-it-py, mdurl, pydantic, pydantic-core, annotated-types, typing-inspection,
  ]
  # Code that no Salt daemon or command imports as it starts. Its .pyc files would cost size and build time.
  uncompiled:
    - ^(pip|pycparser|google)/
    - /(tests?|SelfTest|tutorial)/
    - ^salt/cloud/clouds/

user: {name: salt, id: 450, home: /var/lib/salt}

formulas:
  checkouts: /usr/share/salt-formulas/checkouts
  packaged: /usr/share/salt-formulas/env

reclass:
  inventory: /srv/salt/reclass
  # For a packaged Salt, whose own Python does not see Debian's modules.
  library: /usr/local/lib/salt-reclass
  modules: [reclass, pyparsing, six.py]

api:
  address: 0.0.0.0
  port: 8000
  cert_file: /etc/salt/pki/api/api.crt
  key_file: /etc/salt/pki/api/api.key
  clients: [local, local_async, runner, runner_async]

ca:
  folder: /etc/salt/pki/ca
  days_valid: {authority: 3650, certificate: 365}
  every_policy:
    basicConstraints: 'critical, CA:false'
    keyUsage: 'critical, digitalSignature, keyEncipherment'
    subjectKeyIdentifier: hash
    authorityKeyIdentifier: keyid
  policy_types:
    v3_edge_cert_server: {extendedKeyUsage: serverAuth}
    v3_edge_cert_client: {extendedKeyUsage: clientAuth}
    v3_edge_cert_open: {extendedKeyUsage: 'serverAuth, clientAuth'}

# Pillar salt:minion:cert:NAME overrides these.
cert: {signing_policy: cert_server, bits: 2048, days_remaining: 30, user: root, group: root, key_mode: '0600', all_file: null}

# Working options that Salt's own tables omit. No spelling is suggested for them.
unlisted_options: [
  append_domain, include, mine_functions, output, timeout, autosign_file, autoreject_file, gitfs_root, providers,
  schedule, peer, peer_run, elasticsearch, return, rest_cherrypy, rest_tornado, x509_signing_policies, features,
  show_timeout, strip_colors, key_logfile, master_job_cache, disable_modules, disable_returners, disable_grains,
  pillar_cache_backend, gitfs_saltenv, syndic_master, syndic_master_port, syndic_log_file, syndic_pidfile,
  cli_summary, state_aggregate, state_output_diff, reactor, beacons, engines, nodegroups, grains, saltenv, pillarenv,
  random_master, master_failback, master_failback_interval, output_indent, http_proxy, no_proxy, use_superseded,
  keysize, rejected_retry, log_rotate_max_bytes, log_rotate_backup_count, sdb, mysql, ldap, ssh_user, ssh_port,
]
