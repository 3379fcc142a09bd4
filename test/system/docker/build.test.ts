import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { bake, bakeOk, command, folderWith, sharedHome, writeFiles } from '../../support/bake.ts';
import { startDockerd } from '../../support/dockerd.ts';
import { buildLayout, configOf, unpack } from '../../support/image.ts';
import type { Daemon } from '../../support/namespace.ts';
import { startPodman } from '../../support/podman.ts';
import { projectWith } from '../../support/project.ts';

const project = folderWith({
  'images/volume.yaml': 'from: base\nconfig: {volumes: [/srv/data], user: nobody}',
  'images/app.yaml': 'from: volume\nsteps: [{sls_build: [app]}]\nconfig: {cmd: [cat, /srv/data/note]}',
  'states/app.sls': `
libcap2-bin: pkg.installed
/srv/data/note:
  file.managed: [{contents_pillar: note}, {makedirs: true}, {user: daemon}, {mode: '0644'}]
db.example:
  host.present: [{ip: 192.0.2.7}]
/usr/share/base-files: file.absent
odd files:
  cmd.run:
    - name: >-
        set -e; cp /bin/true /opt/one; ln /opt/one /opt/two; setcap cap_net_raw=ep /opt/one;
        mkfifo -m 0 /opt/pipe; touch "/opt/$(printf 'caf\\351')"; ls -A / /etc >/opt/seen
`,
});

// Random, so that no earlier run has cached the step.
const [note, edited] = [randomUUID(), randomUUID()];
const pillar = (value: string) => ['--pillar', JSON.stringify({ note: value })];
let docker: Daemon;
let podman: Daemon;

beforeAll(async () => {
  docker = await startDockerd({ outbound: true });
  podman = await startPodman({ outbound: true });
});
afterAll(() => Promise.all([docker?.stop(), podman?.stop()]));

/** Every path with its metadata and content, but for times, and ldconfig's record of inode numbers. */
async function filesOf(layout: string) {
  const script = `set -e; rm -f var/cache/ldconfig/aux-cache
    find . -mindepth 1 -printf '%p %y %m %U:%G %n %l\\n'
    find . -type f -exec sha256sum {} +
    getcap -r .`;
  const { stdout } = await execa('sh', ['-c', script], { cwd: await unpack(layout), encoding: 'latin1' });
  return stdout.split('\n').sort();
}

test('a recipe gives the same files on every engine, cold and with cached commands', async () => {
  const build = (args: string[], env = {}) => buildLayout(project, 'app', [...args, '--progress', 'json'], env);
  const native = await filesOf((await build([...pillar(note), '--engine', 'native'])).layout);
  expect(native).toEqual(
    expect.arrayContaining(['./opt/one cap_net_raw=ep', './opt/two f 755 0:0 2 ', './srv/data/note f 644 1:0 1 ']),
  );
  for (const { env } of [docker, podman]) {
    const { layout } = await build([...pillar(note), '--engine', 'docker', '--no-cache'], env);
    expect(await filesOf(layout)).toEqual(native);
  }

  const { layout, log } = await build([...pillar(edited), '--engine', 'docker', '--load', '-t', 'app:1'], docker.env);
  const events = log.split('\n').map((line) => JSON.parse(line));
  const installs = events.filter(({ type, command }) => type === 'command' && command.includes('install'));
  expect(installs.map(({ cached }) => cached)).toEqual([true]);
  const butTheNote = (lines: string[]) => lines.filter((line) => !line.endsWith('  ./srv/data/note'));
  expect(butTheNote(await filesOf(layout))).toEqual(butTheNote(native));
  expect((await docker.docker(['run', '--rm', 'app:1'])).stdout).toBe(edited);
  for (const daemon of [docker, podman]) expect((await daemon.docker(['ps', '-aq'])).stdout).toBe('');
});

test('an image loaded into a daemon can be a base, and can be run there', async () => {
  writeFiles(project, {
    'images/loaded.yaml': 'from: docker-daemon:volume:1',
    'images/absent.yaml': 'from: docker-daemon:absent:1',
  });
  const original = await configOf((await buildLayout(project, 'volume')).layout);
  for (const { env } of [docker, podman]) {
    await bakeOk(project, ['build', 'volume', '--load', '-t', 'volume:1'], env);
    const config = await configOf((await buildLayout(project, 'loaded', [], env)).layout);
    expect([config.rootfs, config.config.User]).toEqual([original.rootfs, 'nobody']);
    const ran = await bake(project, ['run', 'loaded', '--engine', 'docker', '--', 'sh', '-c', 'id -un; exit 6'], env);
    expect([ran.stdout, ran.exitCode]).toEqual(['nobody', 6]);
    const absent = await bake(project, ['build', 'absent'], env);
    expect([absent.exitCode, absent.stderr]).toEqual([
      2,
      expect.stringContaining('the daemon has no image "absent:1"'),
    ]);
  }
});

test('a container can have the terminal', async () => {
  const run = `"$NODE" "$BAKE" run base --engine docker -it -- sh -c 'read word; test -t 1 && echo "<$word>"; exit 5'`;
  for (const daemon of [docker, podman]) {
    const env = { ...daemon.env, BAKE_HOME: sharedHome, NODE: process.execPath, BAKE: command, SHELL: '/bin/sh' };
    const terminal = execa('script', ['-qec', run, '/dev/null'], { cwd: project, env, reject: false });
    terminal.stdin.write('typed\n');
    expect(await terminal).toMatchObject({ stdout: expect.stringContaining('<typed>'), exitCode: 5 });
  }
});

test('with no programs on the host, the base is bootstrapped in a container of a seed image', async () => {
  await bakeOk(project, ['build', 'base', '--load', '-t', 'seed:1'], docker.env);
  const env = { ...docker.env, BAKE_HOME: folderWith(), PATH: folderWith(), BAKE_SEED_IMAGE: 'docker-daemon:seed:1' };
  const wrong = await bake(project, ['build', 'base', '--engine', 'docker'], { ...env, BAKE_SEED_IMAGE: 'base' });
  expect([wrong.exitCode, wrong.stderr]).toEqual([2, expect.stringContaining('BAKE_SEED_IMAGE is "base"')]);

  const root = await unpack((await buildLayout(project, 'base', ['--engine', 'docker'], env)).layout);
  const packages = readFileSync(join(root, 'var/lib/dpkg/status'), 'utf8').match(/(?<=^Package: ).*/gm);
  expect(packages).toEqual(expect.arrayContaining(['apt', 'bash', 'ca-certificates', 'tzdata']));
  expect(packages).not.toContain('mmdebstrap');
  expect(existsSync(join(root, 'etc/resolv.conf'))).toBe(false);
  expect((await execa('chroot', [root, 'dpkg', '--audit'])).stdout).toBe('');
});

test('an edit reruns only the later steps that look at the file, on Docker and on Podman', async () => {
  for (const { env } of [docker, podman]) {
    const steps = ['write', 'ignore', 'measure'].map((name) => ({ sls_build: [name] }));
    const chain = projectWith(JSON.stringify({ from: 'base', steps }), {
      'states/write.sls': '/srv/app/conf: {file.managed: [{contents_pillar: note}, {makedirs: true}]}',
      'states/ignore.sls': 'touch /srv/other: cmd.run',
      'states/measure.sls': 'stat -c %s /srv/app/conf > /srv/size: cmd.run',
    });
    await chain.reasons([...pillar('short'), '--engine', 'docker'], env);
    expect(await chain.reasons([...pillar('much longer'), '--engine', 'docker'], env)).toEqual([
      'pillar note changed',
      'cached',
      '/srv/app/conf changed in an earlier step',
    ]);
  }
});
