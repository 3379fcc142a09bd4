import { randomInt } from 'node:crypto';
import { existsSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import fc from 'fast-check';
import { beforeAll, expect, test, vi } from 'vitest';
import { bake, bakeOk, command, folderWith } from '../../support/bake.ts';
import { leftBehind, privateStore, projectWith } from '../../support/project.ts';

const RECIPE = 'from: base\nsteps: [{sls_build: [first]}, {sls_build: [second]}]';
const STATES = {
  'states/first.sls': 'tree: pkg.installed\n"echo {{ pillar.n }} >> /srv/log; seq 300000 > /srv/numbers": cmd.run',
  'states/second.sls': 'wc -l < /srv/numbers >> /srv/log; tree --version | cut -c1-4 >> /srv/log: cmd.run',
};

let env: { BAKE_HOME: string };
const project = projectWith(RECIPE, STATES);
const pillar = (n: number) => ['--pillar', JSON.stringify({ n })];
const start = (args: string[]) =>
  execa(process.execPath, [command, ...args], { cwd: project.folder, env, reject: false });
const inStore = (...names: string[]) => join(env.BAKE_HOME, ...names);

async function expectRightImage(n: number) {
  expect((await project.image(pillar(n), env)).read('srv/log')).toBe(`${n}\n300000\ntree\n`);
}

async function expectNothingLeft() {
  await vi.waitFor(async () => expect(await leftBehind(env.BAKE_HOME)).toEqual([]), { timeout: 30_000, interval: 200 });
}

async function timed(job: () => Promise<unknown>) {
  const started = performance.now();
  await job();
  return performance.now() - started;
}

beforeAll(async () => {
  env = { BAKE_HOME: await privateStore() };
  await expectRightImage(0);
});

test('Ctrl-C exits 130, and leaves no process, mount or half-written entry', async () => {
  const nap = `sleep ${randomInt(1e6, 1e7)}`;
  const slow = projectWith('from: base\nsteps: [{sls_build: [app]}]', { 'states/app.sls': `${nap}; true: cmd.run` });
  const stored = () => ['blobs', 'records'].map((name) => readdirSync(inStore(name), { recursive: true }).sort());
  const before = stored();
  const build = start(['-C', slow.folder, 'build', slow.name]);
  await vi.waitFor(async () => expect(await leftBehind(nap)).not.toEqual([]), { timeout: 120_000, interval: 200 });
  expect(await leftBehind(env.BAKE_HOME)).not.toEqual([]);
  build.kill('SIGINT');
  expect((await build).exitCode).toBe(130);
  expect([...(await leftBehind(nap)), ...(await leftBehind(env.BAKE_HOME))]).toEqual([]);
  expect(readdirSync(inStore('work'))).toEqual([]);
  expect(stored()).toEqual(before);
});

test('after SIGKILL at any moment of a build, the next one is right', async () => {
  const whole = await timed(() => start(['build', project.name, ...pillar(1)]));
  for (const [index, percent] of fc
    .sample(fc.integer({ min: 5, max: 95 }), { seed: 8, numRuns: 8, unbiased: true })
    .entries()) {
    const build = start(['build', project.name, ...pillar(10 + index)]);
    await sleep((whole * percent) / 100);
    build.kill('SIGKILL');
    await build;
    await expectNothingLeft();
    await expectRightImage(10 + index);
  }
  await expectRightImage(19);
  expect(readdirSync(inStore('work'))).toEqual([]);
});

test('a damaged blob, snapshot or record is made again', async () => {
  const { stdout } = await bakeOk(project.folder, ['build', project.name, ...pillar(20)], env);
  const blob = (digest: string) => inStore('blobs', ...digest.split(':'));
  const layer = JSON.parse(readFileSync(blob(stdout.split(' ')[1]), 'utf8')).layers.at(-1);
  writeFileSync(blob(layer.digest), Buffer.alloc(layer.size, 'x'));
  await expectRightImage(20);

  const copies = readdirSync(inStore('snapshots')).map((id) => inStore('snapshots', id, 'files/usr/bin/tree'));
  expect(copies.filter(existsSync)).not.toEqual([]);
  for (const copy of copies.filter(existsSync)) writeFileSync(copy, 'damaged');
  await expectRightImage(21);

  await execa('find', [
    inStore('records/steps'),
    inStore('records/layers'),
    '-type',
    'f',
    '-exec',
    'truncate',
    '-s',
    '20',
    '{}',
    '+',
  ]);
  await expectRightImage(21);
});

test('eight builds and a prune at once all succeed', async () => {
  // Everything is old enough to go, but for the runtime, which is slow to make again.
  await execa('sh', ['-c', 'touch -c -d yesterday snapshots/* records/commands/* records/layers/* records/steps/*/*'], {
    cwd: env.BAKE_HOME,
  });
  const numbers = [30, 31, 32, 33, 34, 35, 36, 37];
  const [pruned] = await Promise.all([
    sleep(500).then(() => start(['prune', '--older-than', '1h'])),
    ...numbers.map(expectRightImage),
  ]);
  expect(pruned.exitCode, pruned.stderr).toBe(0);
  await expectNothingLeft();
});

test('pruning keeps named images and their steps, also when it is killed', async () => {
  const { stdout: built } = await bakeOk(project.folder, ['build', project.name, ...pillar(40)], env);
  const snapshots = () => readdirSync(inStore('snapshots'));
  const before = snapshots();
  await bakeOk(project.folder, ['prune', '--older-than', '30d', '--max-size', '1TB'], env);
  expect(snapshots()).toEqual(before);

  const idle = await timed(() => start(['images']));
  for (const delay of fc.sample(fc.nat(300), { seed: 8, numRuns: 5, unbiased: true }).sort((a, b) => a - b)) {
    const prune = start(['prune']);
    await sleep(idle + delay);
    prune.kill('SIGKILL');
    await prune;
    expect((await bakeOk(project.folder, ['build', project.name, ...pillar(40)], env)).stdout).toBe(built);
  }
  expect((await bakeOk(project.folder, ['prune'], env)).stdout).toContain('0 B of cache is left');
  expect([...snapshots(), ...readdirSync(inStore('work'))]).toEqual([]);
  expect(await project.reasons(pillar(40), env)).toEqual(['cached', 'cached']);
  await expectRightImage(40);

  await bakeOk(project.folder, ['prune', '--images'], env);
  expect(readdirSync(inStore('blobs/sha256'))).toEqual([]);
  expect((await bake(project.folder, ['prune', '--max-size', 'lots'], env)).exitCode).toBe(2);
});

test('a long build holds the cache to its limit, and keeps its image', async () => {
  const home = await privateStore();
  const slow = projectWith('from: base\nsteps: [{sls_build: [app]}]', {
    'states/app.sls': 'sleep 10; echo done > /srv/x: cmd.run',
  });
  await slow.reasons([], { BAKE_HOME: home, BAKE_CACHE_LIMIT: '1MB' });
  expect(readdirSync(join(home, 'snapshots'))).toEqual([]);
  const { read, log } = await slow.image([], { BAKE_HOME: home });
  expect([read('srv/x'), log]).toEqual(['done\n', expect.stringContaining('app: cached')]);
});

test('a full disk fails clearly, and the next build with room is right', async () => {
  const big = projectWith('from: base\nsteps: [{sls_build: [app]}]', {
    'states/app.sls': 'head -c {{ pillar.n }} /dev/urandom > /srv/big: cmd.run',
  });
  // With 10 MB free the state runs out of room; with 30 MB, its layer does.
  const script = `
    mount -t tmpfs -o size=1500M disk "$BAKE_HOME" && cp -r "$1"/. "$BAKE_HOME" && shift || exit
    "$@" --pillar '{"n": 1}' >/dev/null || exit
    for free in 10 30; do
      fallocate -l $(( $(df --output=avail -B1 "$BAKE_HOME" | tail -1) - free * 1000000 )) "$BAKE_HOME/filler"
      "$@" --pillar '{"n": 20000000}' >log 2>&1; echo "$? $(grep -ci -m1 'no space left' log)"
      rm "$BAKE_HOME/filler"
    done
    "$@" --pillar '{"n": 20000000}' -o oci:out:latest >/dev/null && umoci raw unpack --image out:latest root && stat -c %s root/srv/big
    ls "$BAKE_HOME/work"`;
  const args = ['-m', 'sh', '-c', script, 'sh', await privateStore(), process.execPath, command, 'build', big.name];
  const { stdout } = await execa('unshare', args, { cwd: big.folder, env: { BAKE_HOME: folderWith() } });
  expect(stdout.split('\n')).toEqual(['1 1', '3 1', '20000000']);
});
