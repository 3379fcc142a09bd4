// `nobody` gets subordinate ids and a /dev/net/tun only in a mount namespace of the test's own, so the machine's
// accounts and devices are untouched.
import { chmodSync, cpSync, mkdirSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { execa } from 'execa';
import { beforeAll, expect, test } from 'vitest';
import { packageRoot } from '../../../src/package.ts';
import { folderWith, sharedHome, writeFiles } from '../../support/bake.ts';
import { buildLayout, unpack } from '../../support/image.ts';
import { listen } from '../docker/relay.ts';

const STATES = `
keeper:
  user.present: [{uid: 4321}, {createhome: false}]
/srv/kept/secret:
  file.managed: [{user: keeper}, {mode: '0600'}, {dir_mode: '0700'}, {makedirs: true}, {contents: hidden}]
odd:
  cmd.run:
    - name: >-
        rm -r /usr/share/doc /etc/issue && mkdir /usr/share/doc && cd /srv && touch none && chmod 0 none &&
        cp /bin/true setuid && chmod 4755 setuid && ln setuid twin && mkfifo pipe
`;
const CALLER = `
import { build, FailedError } from './bake/dist/lib/index.js';
const options = { project: '.', network: 'host' };
const types = new Set();
const [built] = await build(['odd'], { ...options, noCache: true, onEvent: ({ type }) => types.add(type) });
const failure = await build(['failing'], options).catch((error) => error instanceof FailedError && error.message);
const controller = new AbortController();
const onEvent = ({ type }) => type === 'state-start' && controller.abort('enough');
const abort = await build(['slow'], { ...options, onEvent, signal: controller.signal }).catch((reason) => reason);
console.log(JSON.stringify({ uid: process.getuid(), name: built.recipe.name, types: [...types], failure, abort }));
`;
const AS_NOBODY = `
  mount --bind ids /etc/subuid
  mount --bind ids /etc/subgid
  mount --bind "$1" bake/node_modules
  mount --bind "$2" node
  mount -t tmpfs tmpfs /dev/net
  mknod -m "$TUN_MODE" /dev/net/tun c 10 200
  shift 2
  exec setpriv --reuid=nobody --regid=nogroup --clear-groups "$PWD/node" "$@"`;

const home = folderWith();
let asRoot: string;

function nodeAsNobody(args: string[], more = {}) {
  const mounts = [realpathSync(join(packageRoot, 'node_modules')), process.execPath];
  const env = { HOME: home, BAKE_HOME: join(home, 'store'), TMPDIR: home, TUN_MODE: '600', ...more };
  return execa('unshare', ['--mount', 'sh', '-ec', AS_NOBODY, 'sh', ...mounts, ...args], { cwd: home, env });
}

const bakeAsNobody = (args: string[]) => nodeAsNobody(['bake/dist/bake.cjs', ...args, '--network', 'host']);

async function describeFiles(layout: string) {
  const script = `find . -mindepth 1 -printf '%p %y %m %U %G %n %l\\n' | sort
    find etc srv -type f | sort | xargs cksum`;
  return (await execa('sh', ['-c', script], { cwd: await unpack(layout) })).stdout.split('\n');
}

beforeAll(async () => {
  const recipe = (name: string) => `from: base\nsteps: [{sls_build: [${name}]}]\n`;
  writeFiles(home, {
    ...Object.fromEntries(['odd', 'failing', 'slow', 'online'].map((name) => [`images/${name}.yaml`, recipe(name)])),
    'states/odd.sls': STATES,
    'states/failing.sls': 'doomed: test.fail_without_changes',
    'states/slow.sls': 'sleep 1000: cmd.run',
    'states/online.sls': `reach:
      cmd.run:
        - shell: /bin/bash
        - name: grep -q tap0 /proc/net/dev && head -n 1 </dev/tcp/10.0.2.2/\${http_proxy##*:} >/heard`,
    'caller.mjs': CALLER,
    ids: 'nobody:200000:65536\n',
    node: '',
  });
  asRoot = (await buildLayout(home, 'odd', ['--network', 'host', '--no-cache'])).layout;

  // The checkout may be closed to other users, so they get a copy of the package.
  for (const part of [
    'package.json',
    'images',
    'states',
    'src/guest',
    'dist/bake.cjs',
    'dist/command.cjs',
    'dist/command.v8',
  ]) {
    cpSync(join(packageRoot, part), join(home, 'bake', part), { recursive: true });
  }
  mkdirSync(join(home, 'bake/node_modules'));
  await build({
    entryPoints: ['src/index.ts', 'src/rootless/child.ts'].map((file) => join(packageRoot, file)),
    outdir: join(home, 'bake/dist/lib'),
    ...{ bundle: true, splitting: true, format: 'esm', platform: 'node', packages: 'external' },
  });
  // The base and the Salt runtime need not be made again.
  mkdirSync(join(home, 'store'));
  await execa('cp', ['-r', join(sharedHome, 'records'), join(home, 'store')]);
  await execa('cp', ['-rl', join(sharedHome, 'blobs'), join(home, 'store')]);
  // Blobs are shared by hard link, and keep their owner.
  await execa('find', [home, '!', '-path', '*/blobs/sha256/*', '-exec', 'chown', '-h', 'nobody:nogroup', '{}', '+']);
  chmodSync(home, 0o755);
});

test('an unprivileged user gets the same files as root', async () => {
  await bakeAsNobody(['build', 'odd', '--no-cache', '-o', 'oci:layout:latest']);
  const files = await describeFiles(join(home, 'layout'));
  expect(files).toContain('./srv/kept/secret f 600 4321 0 1 ');
  expect(files).toEqual(await describeFiles(asRoot));
});

test('an unprivileged user has the private network if /dev/net/tun is open to users, and is told if not', async () => {
  const port = await listen((connection) => connection.end('from the host\n'));
  const args = ['bake/dist/bake.cjs', 'build', 'online', '-o', 'oci:online:latest'];
  const env = { http_proxy: `http://127.0.0.1:${port}` };
  await expect(nodeAsNobody(args, env)).rejects.toMatchObject({
    exitCode: 3,
    stderr: expect.stringContaining('--network host'),
  });
  await nodeAsNobody(args, { ...env, TUN_MODE: '666' });
  expect(readFileSync(join(await unpack(join(home, 'online')), 'heard'), 'utf8')).toBe('from the host\n');
});

test('an unprivileged caller of the library gets results, events and errors, and can abort', async () => {
  expect(JSON.parse((await nodeAsNobody(['caller.mjs'])).stdout)).toEqual({
    uid: 65534,
    name: 'odd',
    types: expect.arrayContaining(['task-start', 'state-end']),
    failure: expect.stringContaining('doomed'),
    abort: 'enough',
  });
});
