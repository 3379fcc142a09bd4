// Options that real pillars set, with values that a careless template would damage.
const AWKWARD = [
  'yes',
  '0644',
  '%(name)s',
  `it's "quoted"`,
  'two\nlines\n',
  '{{ 1 + 1 }}',
  'é 🧂',
  '~',
  '1e3',
  '12:30',
];

const each = (names: string, value: (index: number, name: string) => unknown) =>
  Object.fromEntries(names.split(/\s+/).map((name, index) => [name, value(index, name)]));
const texts = (names: string) => each(names, (index) => AWKWARD[index % AWKWARD.length]);
const numbers = (names: string) => each(names, (index) => 1001 + index);
const paths = (names: string) => each(names, (_, name) => `/srv/root/${name}`);
const flags = (names: string, value: boolean) => each(names, () => value);

const both = {
  root_dir: '/srv/root',
  ...paths('pki_dir cachedir sock_dir log_file'),
  ...flags('ipv6 permissive_pki_access cython_enable failhard', true),
  ...flags('verify_env color state_verbose', false),
  user: 'salt',
  output: 'json',
  renderer: 'jinja|json',
  state_output: 'terse',
  hash_type: 'sha512',
  log_level: 'error',
  log_level_logfile: 'debug',
  log_fmt_console: `%(colorlevel)s '%(message)s'`,
  log_fmt_logfile: '%(asctime)s,%(msecs)03d [%(name)-17s] "%(message)s"',
  log_datefmt: '%H:%M:%S',
  log_granular_levels: { salt: 'warning', 'salt.modules': 'debug' },
  file_roots: { base: ['/srv/a', '/srv/b'], dev: ['/srv/dev'] },
  pillar_roots: { base: ['/srv/p'] },
  ext_pillar: [{ cmd_yaml: 'cat "/etc/a b.yaml"' }],
  fileserver_backend: ['roots', 'minionfs'],
  schedule: { nightly: { function: 'state.apply', when: '05:00', splay: 15 } },
  include: ['/etc/salt/more/*.conf'],
  engines: [{ logstash: { host: 'logs', port: 5959 } }],
  elasticsearch: { hosts: ['es:9200'] },
  any_other_option: { texts: AWKWARD, number: 0.5, nothing: null, on: false },
};

export const masterOptions = {
  ...both,
  ...numbers(`publish_port ret_port max_open_files worker_threads loop_interval max_event_size autosign_timeout
    token_expire file_recv_max_size file_buffer_size timeout`),
  ...flags(
    `strip_colors enable_gpu_grains ping_on_rotate preserve_minion_cache con_cache open_mode auto_accept
    file_recv`,
    true,
  ),
  ...flags('show_timeout job_cache minion_data_cache sign_pub_messages', false),
  ...paths('autosign_file autoreject_file key_logfile'),
  interface: '::',
  state_top: 'site.sls',
  order_masters: true,
  gitfs_remotes: ['file:///a', { 'file:///b': [{ root: 'states' }, { password: '0644' }] }],
  nodegroups: { web: 'G@os:Debian and web*', listed: ['a', 'b'] },
  external_auth: { pam: { 'admins%': ['.*', '@runner', { 'web*': ['test.*'] }] } },
  publisher_acl: { ops: ['test.ping'] },
  peer: { '.*': ['grains.items'] },
};

export const minionOptions = {
  ...both,
  ...texts(`proxy_password proxy_username gitfs_password gitfs_user gitfs_passphrase git_pillar_password
    git_pillar_user gitfs_base git_pillar_branch master_finger proxy_host pillarenv gitfs_root git_pillar_root`),
  ...numbers(`master_port master_tries master_alive_interval retry_dns proxy_port acceptance_wait_time recon_default
    mine_interval tcp_keepalive_idle tcp_keepalive_cnt tcp_keepalive_intvl`),
  ...flags('verify_master_pubkey_sign pillar_merge_lists test mine_return_job', true),
  ...flags('tcp_keepalive mine_enabled gitfs_ssl_verify', false),
  id: '007',
  master: ['cfg01', 'cfg02'],
  master_type: 'failover',
  backup_mode: 'minion',
  startup_states: 'sls',
  sls_list: ['a', 'b.c'],
  disable_modules: ['cmdmod'],
  module_dirs: ['/srv/modules'],
  append_minionid_config_dirs: ['a_folder_option'],
  mine_functions: { 'network.ip_addrs': [], 'cmd.run': ['echo "a: b"'] },
  grains: { roles: ['web'], rack: '010' },
  providers: { service: 'systemd' },
  return: ['mysql', 'redis'],
  beacons: { load: [{ averages: { '1m': [0, 2.5] } }] },
};

/** Settings that stand for other options: what pillar says, and what Salt must then read. */
export const settings: [object, object][] = [
  [{ command_timeout: 42 }, { timeout: 42 }],
  [{ module_config: { 'test.foo': 'yes' } }, { 'test.foo': 'yes' }],
  [{ returners: { 'mysql.host': 'db' } }, { 'mysql.host': 'db' }],
  [{ api_config: { rest_timeout: 7 } }, { rest_timeout: 7 }],
  [{ mongo: { db: 'a' } }, { 'mongo.db': 'a' }],
  [{ 'alternative.mongo': { db: 'b' } }, { 'alternative.mongo.db': 'b' }],
  [{ auth_ldap: { bindpw: '0644' } }, { 'auth.ldap.bindpw': '0644' }],
  [{ reactors: [{ 'salt/*': ['/r.sls'] }] }, { reactor: [{ 'salt/*': ['/r.sls'] }] }],
];

export const oldNames: [object, object][] = [
  [{ client_acl: { ops: ['.*'] } }, { publisher_acl: { ops: ['.*'] } }],
  [{ client_acl_blacklist: { users: ['root'] } }, { publisher_acl_blacklist: { users: ['root'] } }],
  [{ master_fallback: true }, { master_failback: true }],
  [{ master_fallback_interval: 9 }, { master_failback_interval: 9 }],
  [{ gitfs_env_whitelist: ['a'] }, { gitfs_saltenv_whitelist: ['a'] }],
  [{ gitfs_env_blacklist: ['b'] }, { gitfs_saltenv_blacklist: ['b'] }],
  [{ keep_jobs: 2 }, { keep_jobs_seconds: 7200 }],
  [{ external_nodes: 'classify' }, { master_tops: { ext_nodes: 'classify' } }],
  [{ environment: 'dev' }, { saltenv: 'dev' }],
  [{ master_shuffle: true }, { random_master: true }],
  [{ pid_file: '/run/old.pid' }, { pidfile: '/run/old.pid' }],
  [{ jinja_trim_blocks: true }, { jinja_env: { trim_blocks: true, lstrip_blocks: false } }],
  [{ jinja_lstrip_blocks: false }, { jinja_sls_env: { trim_blocks: true, lstrip_blocks: false } }],
  [{ pillar_gitfs_ssl_verify: false }, { git_pillar_ssl_verify: false }],
  [{ win_repo_cachefile: 'w.p' }, { winrepo_cachefile: 'w.p' }],
  [{ fileserver_limit_traversal: true }, {}],
];
