// hub is a master of masters, with salt-api, an authority, reclass, gitfs and a minion of its own.
// branch is a syndic below it, and web1 a minion of branch that fails over to hub.
import { X509Certificate } from 'node:crypto';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { packageRoot } from '../../../src/package.ts';
import { folderWith, writeFiles } from '../../support/bake.ts';
import { startDockerd, type Dockerd } from '../../support/dockerd.ts';
import { buildLayout, layerPaths } from '../../support/image.ts';
import {
  commonRecipe,
  keyPair,
  load,
  outcome,
  PATIENCE,
  repositoryWith,
  start,
  VERSIONS,
  type Container,
} from './support.ts';

const [masterKey, minionKey] = [keyPair(), keyPair()];
const PASSWORD = `it's "sécret"`;

const hubPillar = {
  master: {
    worker_threads: 3,
    order_masters: true,
    syndic_wait: 1,
    minions: { web1: minionKey.publicKey, branch: minionKey.publicKey },
    pillar: { engine: 'reclass', data_dir: '/site/reclass' },
    file_roots: { base: ['/srv/shipped'] },
    fileserver_backend: ['roots', 'gitfs'],
    gitfs_remotes: [{ 'file:///srv/repository': [{ root: 'states' }] }],
    external_auth: { file: { '^filename': '/site/api-users', ops: ['test.*'] } },
  },
  api: { enabled: true, bind: { port: 8443 } },
  minion: {
    ca: { site: { common_name: 'Site CA', signing_policy: { cert_server: { minions: 'web*' } } } },
  },
};
const branchPillar = {
  master: { worker_threads: 3, accept_policy: 'auto_accept' },
  syndic: { master: { host: 'hub' } },
};

const site = folderWith({
  'api-users': `ops:${PASSWORD}\n`,
  'master.pem': masterKey.privateKey,
  'minion.pem': minionKey.privateKey,
  'reclass/nodes/cfg01.yml': 'classes: []',
  'reclass/nodes/web1.yml': 'classes: [web]',
  'reclass/classes/web.yml': JSON.stringify({
    applications: ['from_git', 'salt.minion.cert'],
    parameters: {
      words: { en: 'hello' },
      language: 'en',
      greeting: '${words:${language}}',
      salt: {
        minion: {
          cert: { www: { host: 'cfg01', authority: 'site', alternative_names: 'DNS:www.test, IP:10.0.0.1' } },
        },
      },
    },
  }),
});

let dockerd: Dockerd;
beforeAll(async () => {
  dockerd = await startDockerd();
  await dockerd.docker(['network', 'create', '--internal', 'site']);
});
afterAll(() => dockerd.stop());

describe.each(VERSIONS)('a site on Salt %s', (version) => {
  const recipe = (from: string, salt: object, mods: string[], daemon: string) =>
    JSON.stringify({
      from,
      salt: { version },
      pillar: { salt },
      steps: [{ sls_build: mods }],
      config: { entrypoint: ['salt-entrypoint'], cmd: [daemon] },
    });
  const project = folderWith({
    ...commonRecipe(version),
    'images/hub.yaml': recipe('common', hubPillar, ['salt'], 'salt-master'),
    'images/branch.yaml': recipe('common', branchPillar, ['salt'], 'salt-master'),
    'images/web.yaml': recipe('common', {}, ['salt.minion'], 'salt-minion'),
  });
  let hub: Container;
  let branch: Container;
  let web: Container;

  beforeAll(async () => {
    for (const name of ['hub', 'branch', 'web']) await load(dockerd, project, name);
    const repository = await repositoryWith({
      'states/from_git.sls': '/greeting: {file.managed: [contents_pillar: greeting]}',
    });
    const mounts = [`${site}:/site`, `${repository}:/srv/repository`, `${packageRoot}/states:/srv/shipped`];
    const options = (...variables: string[]) => [
      ...mounts.flatMap((mount) => ['-v', `${mount}:ro`]),
      ...['SALT_MASTER_KEY_FILE=/site/master.pem', ...variables].flatMap((variable) => ['-e', variable]),
    ];
    const minion = (id: string) => [`SALT_MINION_ID=${id}`, 'SALT_MINION_KEY_FILE=/site/minion.pem'];
    // The volume hides the image's own folder of accepted keys.
    const volume = ['-v', `${folderWith()}:/etc/salt/pki`];
    hub = await start(dockerd, 'hub', 'hub', [...options('SALT_LOCAL_MINION=cfg01'), ...volume, '--hostname=hub']);
    await hub.ready('minion');
    branch = await start(dockerd, 'branch', 'branch', options(...minion('branch')));
    await branch.ready('master');
    web = await start(dockerd, 'web', 'web', options(...minion('web1'), 'SALT_MASTER=branch,hub'));
    await web.ready('minion');
  });
  afterAll(() => dockerd.docker(['rm', '--force', 'hub', 'branch', 'web'], { reject: false }));

  test('runs that version, and no layer holds a private key of its own', async () => {
    expect(await hub.exec('salt', '--version')).toContain(version);
    const paths = await layerPaths((await buildLayout(project, 'hub')).layout);
    const pki = paths.filter((path) => /etc\/salt\/.*(pki\/.*[^/]|\.key|\.pem)$/.test(path));
    expect(pki.filter((path) => !/master(\/minions(\/web1|\/branch)?)?$/.test(path))).toEqual([]);
  });

  test('a salt-api login runs a job over TLS, and a wrong password is refused', async () => {
    const trusted = folderWith();
    writeFiles(trusted, { 'api.crt': await hub.exec('cat', '/etc/salt/pki/api/api.crt') });
    const address = await hub.inspect('{{.NetworkSettings.Networks.site.IPAddress}}');
    async function post(path: string, body: object, token = '') {
      const { stdout } = await dockerd.inNetwork(
        [
          ...['curl', '-s', '--noproxy', '*', '--max-time', '120', '-w', '\n%{http_code}'],
          ...['--cacert', join(trusted, 'api.crt'), '--resolve', `hub:8443:${address}`],
          ...['-H', `X-Auth-Token: ${token}`, '--json', JSON.stringify(body), `https://hub:8443${path}`],
        ],
        { reject: false },
      );
      return { status: Number(String(stdout).slice(-3)), text: String(stdout).slice(0, -4) };
    }
    const login = (password: string) => post('/login', { username: 'ops', password, eauth: 'file' });
    await expect.poll(async () => (await login('wrong')).status, PATIENCE).toBe(401);
    const { token } = JSON.parse((await login(PASSWORD)).text).return[0];
    const job = async (fun: string) => post('/', { client: 'local', tgt: 'cfg01', fun }, token);
    await expect.poll(async () => (await job('test.ping')).text, PATIENCE).toContain('"cfg01": true');
    expect([401, 403]).toContain((await job('grains.items')).status);
  });

  test('a job passes through the syndic', async () => {
    await expect.poll(() => hub.reaches('web1'), PATIENCE).toBe(true);
    expect(await branch.salt('web1', 'config.get', 'master')).toBe('branch');
  });

  test('the minion fails over to the second master', async () => {
    await branch.remove(); // its name goes with it
    await expect.poll(() => hub.reaches('web1'), PATIENCE).toBe(true);
  });

  test('pillar and top come from reclass, a state from gitfs, and a certificate from the authority', async () => {
    const states = await hub.salt('web1', 'state.highstate');
    expect(outcome(states).failed).toEqual([]);
    expect(await web.exec('cat', '/greeting')).toBe('hello');

    const authority = new X509Certificate(await hub.exec('cat', '/etc/salt/pki/ca/site/ca.crt'));
    const certificate = new X509Certificate(await web.exec('cat', '/etc/ssl/certs/www.crt'));
    expect(authority.subject).toBe('CN=Site CA');
    expect(certificate.verify(authority.publicKey)).toBe(true);
    expect(certificate.subjectAltName).toBe('DNS:www.test, IP Address:10.0.0.1');
    const verify = ['openssl', 'verify', '-purpose', 'sslserver', '-CAfile', '/etc/ssl/certs/ca-site.crt'];
    await web.exec(...verify, '/etc/ssl/certs/www.crt');
    expect(outcome(await hub.salt('web1', 'state.highstate')).changed).toEqual([]);
  });
});
