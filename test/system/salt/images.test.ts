import { readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { packageRoot } from '../../../src/package.ts';
import { folderWith } from '../../support/bake.ts';
import { startDockerd, type Dockerd } from '../../support/dockerd.ts';
import { buildLayout, layerFiles, layerPaths } from '../../support/image.ts';
import { load, outcome, PATIENCE, start, type Container } from './support.ts';

const project = folderWith({
  'images/node.yaml': '{from: salt-minion, init: true, config: {entrypoint: [], cmd: []}}',
  'srv/salt/greeting.sls': '/greeting: {file.managed: [contents_pillar: greeting]}',
  'srv/pillar/top.sls': "base: {'*': [site]}",
  'srv/pillar/site.sls': 'greeting: hello',
  'extra/site.conf': 'nodegroups: {web: web1}',
});
const keys = folderWith();
let dockerd: Dockerd;

beforeAll(async () => {
  dockerd = await startDockerd();
  await dockerd.docker(['network', 'create', '--internal', 'site']);
  for (const name of ['salt-master', 'salt-minion', 'node']) await load(dockerd, project, name);
});
afterAll(() => dockerd.stop());

test('the images are small, share their Salt, and hold no key, compiler or leftover', async () => {
  const { layout } = await buildLayout(project, 'salt-master');
  const layers = await layerFiles(layout);
  const size = (files: string[]) => files.reduce((sum, file) => sum + statSync(file).size, 0);
  expect(size(layers)).toBeLessThanOrEqual(100e6);

  const minionLayers = await layerFiles((await buildLayout(project, 'salt-minion')).layout);
  const own = minionLayers.filter((file) => !layers.some((other) => basename(other) === basename(file)));
  expect(size(own)).toBeLessThan(100e3);

  const paths = await layerPaths(layout);
  expect(paths.filter((path) => /salt\/__pycache__\/master\..*pyc$/.test(path))).toHaveLength(1);
  const unwanted =
    /etc\/salt\/(pki\/.|minion_id)|bin\/(cc|gcc)$|opt\/salt\/build|\.cache\/|direct_url\.json|\.deb$|\.bake/;
  expect(paths.filter((path) => unwanted.test(path))).toEqual([]);
});

test.each([
  ['no master', [], 'No master is named'],
  ['options that are no mapping', ['-e', 'SALT_MINION_OPTIONS=[hunter2'], 'SALT_MINION_OPTIONS must be'],
  ['a missing secret', ['-e', 'SALT_MASTER_FILE=/absent'], 'SALT_MASTER_FILE names /absent'],
])('a minion with %s refuses to start', async (_, options, message) => {
  const run = ['run', '--rm', '--pull=never', '--network=none', ...options, 'salt-minion'];
  const { exitCode, stderr } = await dockerd.docker(run, { reject: false });
  expect(exitCode).toBe(1);
  expect(stderr).toContain(message);
  expect(stderr).not.toContain('hunter2');
});

describe('a master and its minions', () => {
  const content = [
    ...['-v', `${project}/srv/salt:/srv/salt:ro`, '-v', `${project}/srv/pillar:/srv/pillar:ro`],
    ...['-v', `${project}/extra:/etc/salt/extra/master:ro`, '-v', `${packageRoot}/states:/srv/shipped:ro`],
    ...['-e', 'SALT_MASTER_OPTIONS={worker_threads: 3, file_roots: {base: [/srv/salt, /srv/shipped]}}'],
  ];
  let master: Container;
  let minion: Container;

  beforeAll(async () => {
    master = await start(dockerd, 'master', 'salt-master', [...content, '-v', `${keys}:/etc/salt/pki`]);
    minion = await start(dockerd, 'minion', 'salt-minion', ['-e', 'SALT_MASTER=master', '-e', 'SALT_MINION_ID=web1']);
    await master.ready('master');
  });

  test('an unknown minion waits until its key is accepted', async () => {
    const listed = async () => JSON.parse(await master.exec('salt-key', '--out=json'));
    await expect.poll(listed, PATIENCE).toMatchObject({ minions: [], minions_pre: ['web1'] });
    expect((await minion.attempt('salt-health', 'minion')).exitCode).toBe(1);
    await master.exec('salt-key', '--yes', '--accept', 'web1');
    await expect.poll(() => master.reaches('web1'), PATIENCE).toBe(true);
    for (const container of [master, minion]) {
      await expect.poll(() => container.inspect('{{.State.Health.Status}}'), PATIENCE).toBe('healthy');
    }
  });

  test('states, pillar and extra options come from volumes, and logs go to stdout', async () => {
    await master.exec('salt', '--timeout=120', '--nodegroup', 'web', 'state.apply', 'greeting');
    expect(await minion.exec('cat', '/greeting')).toBe('hello');
    const { stdout, stderr } = await master.logs();
    expect(stdout).toContain('Authentication accepted from web1');
    expect(stderr).toBe('');
  });

  test('the health check fails while the port is open but no worker answers', async () => {
    const workers = (await master.exec('pgrep', '-f', 'MWorker-')).split('\n');
    await master.exec('kill', '-STOP', ...workers);
    const { exitCode } = await master.attempt('salt-health', 'master');
    await master.exec('kill', '-CONT', ...workers);
    expect(exitCode).toBe(1);
  });

  test('applying salt.master in the container changes its options and restarts nothing', async () => {
    const processes = () => master.exec('pgrep', '-f', 'salt-master.*(MainProcess|MWorker)');
    const before = await processes();
    const pillar = 'pillar={salt: {master: {timeout: 17}}}';
    const call = ['salt-call', '--local', '--file-root=/srv/shipped', '--out=json', 'state.apply', 'salt.master'];
    expect(outcome(JSON.parse(await master.exec(...call, pillar)).local)).toEqual({
      failed: [],
      changed: ['salt-master-config'],
    });
    expect(await master.exec('cat', '/etc/salt/master.d/master.conf')).toContain('timeout: 17');
    expect(await processes()).toBe(before);
  });

  test('on a node with a service manager, salt.minion restarts the minion after it has answered', async () => {
    const node = await start(dockerd, 'node', 'node', ['-e', 'SALT_MASTER=master', '-e', 'SALT_MINION_ID=node']);
    await expect.poll(() => master.exec('salt-key', '--list=unaccepted'), PATIENCE).toContain('node');
    await master.exec('salt-key', '--yes', '--accept', 'node');
    await expect.poll(() => master.reaches('node'), PATIENCE).toBe(true);
    const mainProcess = () => node.exec('systemctl', 'show', '-p', 'MainPID', 'salt-minion');
    const before = await mainProcess();

    const apply = () => master.salt('node', 'state.apply', 'salt.minion', 'pillar={salt: {minion: {grains: {a: 1}}}}');
    expect(outcome(await apply())).toEqual({ failed: [], changed: ['salt-minion-config', 'salt-minion-service'] });
    await expect.poll(mainProcess, PATIENCE).not.toMatch(new RegExp(`^(${before}|MainPID=0)$`));
    await expect.poll(() => master.reaches('node'), PATIENCE).toBe(true);
    expect(outcome(await apply())).toEqual({ failed: [], changed: [] });
    await node.remove();
  });

  test('after fifty jobs there are no zombies, and a stop exits 0', async () => {
    const jobs = `import salt.client
client = salt.client.LocalClient()
print(sum(client.cmd('web1', 'cmd.run', ['true & echo ok'], timeout=120) == {'web1': 'ok'} for _ in range(50)))`;
    expect(await master.exec('/opt/salt/bin/python', '-c', jobs)).toBe('50');
    await master.exec('sh', '-c', 'true & exec true');
    for (const container of [master, minion]) {
      await expect.poll(() => container.exec('ps', '-eo', 'stat'), PATIENCE).not.toContain('Z');
    }
    await master.stop();
    expect(await master.inspect('{{.State.ExitCode}}')).toBe('0');
  });

  test('minions still answer a new master whose keys are mounted read-only', async () => {
    await master.remove();
    master = await start(dockerd, 'master', 'salt-master', [...content, '-v', `${keys}:/etc/salt/pki:ro`]);
    await master.ready('master');
    await expect.poll(() => master.reaches('web1'), PATIENCE).toBe(true);
    await Promise.all([master.remove(), minion.stop()]);
    expect(await minion.inspect('{{.State.ExitCode}}')).toBe('0');
  });

  test('another start has its own key, and runs with its own minion and no root', async () => {
    const other = await start(dockerd, 'other', 'salt-master', ['--user=salt', '-e', 'SALT_LOCAL_MINION=cfg01']);
    await other.ready('minion');
    await expect.poll(() => other.reaches('cfg01'), PATIENCE).toBe(true);
    expect(new Set((await other.exec('ps', '-eo', 'user=')).split('\n'))).toEqual(new Set(['salt']));
    const key = await other.exec('cat', '/etc/salt/pki/master/master.pub');
    await execa('openssl', ['pkey', '-pubin', '-noout'], { input: key });
    expect(key.trim()).not.toBe(readFileSync(join(keys, 'master/master.pub'), 'utf8').trim());
  });
});
