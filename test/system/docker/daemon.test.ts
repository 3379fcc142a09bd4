// What the Docker engine does beyond the contract of all engines.
import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { connectDocker } from '../../../src/engine/docker/connect.ts';
import { openDockerEngine } from '../../../src/engine/docker/engine.ts';
import { loadImage } from '../../../src/engine/docker/load.ts';
import type { Engine, Mount, Sandbox, SandboxSpec } from '../../../src/engine/engine.ts';
import { writeLayer } from '../../../src/oci/layer.ts';
import { hostPlatform, type Layer } from '../../../src/oci/model.ts';
import { Store } from '../../../src/store/store.ts';
import { folderWith } from '../../support/bake.ts';
import { startDockerd } from '../../support/dockerd.ts';
import { file, folder } from '../../support/entries.ts';
import type { Daemon } from '../../support/namespace.ts';
import { startPodman } from '../../support/podman.ts';
import { PYTHON, busyboxItems, contentOf, finish, never, pythonMount, shell } from '../engine/fixtures.ts';
import { specOf, summary } from '../engine/fixtures.ts';
import { listen } from './relay.ts';

const MEGABYTE = 1 << 20;
let store: Store;
let base: Layer;
let python: Mount;

beforeAll(async () => {
  store = await Store.open(join(folderWith(), 'store'));
  const tree = [folder('tree'), folder('tree/inner', { mode: 0o700 }), file('tree/inner/leaf', 'leaf\n')];
  base = await writeLayer(store.blobs, [...(await busyboxItems()), ...tree]);
  python = await pythonMount(store);
});
afterAll(() => store?.close());

const imageOf = (layers: Layer[]) => ({
  platform: hostPlatform(),
  config: {},
  layers,
  history: layers.map(() => ({})),
});

describe.each([
  ['Docker', startDockerd],
  ['Podman', startPodman],
])('%s', (name, startDaemon) => {
  let daemon: Daemon;
  let engine: Engine;
  beforeAll(async () => void (daemon = await startDaemon()));
  afterAll(() => daemon?.stop());
  beforeEach(async () => {
    engine = await openDockerEngine(store, daemon.env);
    // Registered first, so it runs after the test's sandboxes have closed.
    onTestFinished(() => engine.close());
  });

  const listed = async (...args: string[]) => (await daemon.docker([...args, '-q'])).stdout.split('\n').filter(Boolean);
  const withPython = () => ({ python: PYTHON, mounts: [python] });
  const run = async (sandbox: Sandbox, script: string) => (await finish(await sandbox.exec(shell(script)))).stdout;

  async function start(script: string, more: Partial<SandboxSpec> = {}, signal = never) {
    const sandbox = await engine.start(specOf([base], shell(script), more), signal);
    onTestFinished(() => sandbox.close());
    return sandbox;
  }

  /** The daemon behind a port that counts what is sent, and can be cut as if bake were killed. */
  async function metered() {
    const meter = { sent: 0, cut: () => cuts.forEach((cut) => cut()) };
    const cuts: (() => void)[] = [];
    const port = await listen((connection) => {
      const upstream = connect({ path: daemon.socket, allowHalfOpen: true }).on('error', () => undefined);
      connection
        .on('data', (chunk) => (meter.sent += chunk.length))
        .pipe(upstream)
        .pipe(connection);
      cuts.push(() => [connection, upstream].forEach((socket) => socket.destroy()));
    });
    return Object.assign(meter, { env: { DOCKER_HOST: `tcp://127.0.0.1:${port}` } });
  }

  test('a load sends only what the daemon needs, and a refused one fails', async () => {
    const meter = await metered();
    const docker = await connectDocker(meter.env);
    const load = async (layers: Layer[], tags: string[]) => {
      meter.sent = 0;
      const id = await loadImage(docker, store.blobs, imageOf(layers), tags);
      return { id, sentLarge: meter.sent > MEGABYTE };
    };
    const large = await writeLayer(store.blobs, [...(await busyboxItems()), file('large', randomBytes(MEGABYTE))]);
    const top = await writeLayer(store.blobs, [file('top', 'on top')]);

    expect((await load([large], [])).sentLarge).toBe(true);
    const child = await load([large, top], ['app:1']);
    expect(child.sentLarge).toBe(name === 'Podman');
    expect(await load([large, top], ['localhost:5000/team/app'])).toEqual({ id: child.id, sentLarge: false });
    for (const tag of ['app:1', 'localhost:5000/team/app:latest']) {
      expect((await daemon.docker(['inspect', '-f', '{{.Id}}', tag])).stdout).toBe(child.id);
    }
    const script = 'cat /top; stat -c " %s" /large';
    const { stdout } = await daemon.docker(['run', '--rm', '--network=none', 'app:1', '/bin/sh', '-c', script]);
    expect(stdout).toBe(`on top ${MEGABYTE}`);

    const notATar = { ...top, ...(await store.blobs.write([randomBytes(2000)])), diffId: base.diffId };
    await expect(load([large, notATar], ['app:broken'])).rejects.toMatchObject({ exitCode: 3 });
    // Asked for progress, Docker answers 200 at once and puts the failure in the body. Later versions always do.
    const loadQuietly = docker.loadImage.bind(docker);
    const statuses: unknown[] = [];
    docker.loadImage = (async (archive, options) => {
      const answer = await loadQuietly(archive, { ...options, quiet: false });
      statuses.push((answer as IncomingMessage).statusCode);
      return answer;
    }) as typeof docker.loadImage;
    await expect(load([notATar], ['app:broken'])).rejects.toMatchObject({ exitCode: 3 });
    expect(statuses).toEqual(name === 'Docker' ? [200] : []);
    expect(await listed('images', 'app:broken')).toEqual([]);
  });

  test('an exec waits for its reader, and for the end of a command that closed its output', async () => {
    const sandbox = await start('read go');
    const flood = await sandbox.exec(shell(`head -c ${64 * MEGABYTE} /dev/zero; touch /written`));
    expect(await finish(await sandbox.exec(shell('exec >&- 2>&-; sleep 1.5; exit 3')))).toMatchObject({ status: 3 });
    expect(await run(sandbox, 'ls /written')).toBe('');
    expect(flood.stdout.readableLength).toBeLessThan(MEGABYTE);
    let size = 0;
    for await (const chunk of flood.stdout) size += chunk.length;
    expect([size, await flood.exited]).toEqual([64 * MEGABYTE, 0]);
  });

  test("with no Python, the image's /etc/hosts is an ordinary file too", async () => {
    const untouched = await start('cat /etc/hosts; test ! -e /etc/resolv.conf', { resolver: 'image' });
    expect(await finish(untouched)).toEqual({ stdout: '# from the image\n', stderr: '', status: 0 });
    expect(await untouched.changes()).toEqual([]);
    const edited = await start('sed -i s/image/step/ /etc/hosts; cat >/etc/resolv.conf', { resolver: 'image' });
    await finish(edited, 'mine\n');
    expect((await edited.changes()).map(contentOf)).toEqual(['', '# from the step\n', 'mine\n']);
  });

  test('under the agent, the environment is exact, signals arrive, and nothing outlives the command', async () => {
    const script = 'trap "exit 5" TERM; sleep 1000 & touch /tmp/up; wait';
    const sandbox = await start('', { ...withPython(), command: shell(script, { user: 'app' }) });
    const env = await finish(await sandbox.exec({ args: ['/bin/env'], env: { A: 'b=c' }, user: 'app' }));
    expect(env.stdout).toBe('A=b=c\nHOME=/home/app\n');
    expect((await finish(await sandbox.exec({ args: ['missing'], env: {} }))).status).toBe(127);
    await run(sandbox, 'for i in $(seq 600); do [ -e /tmp/up ] || sleep 0.1; done');
    await sandbox.kill('SIGTERM');
    expect((await finish(sandbox)).status).toBe(5);
    expect(summary(await sandbox.changes())).toEqual(['directory tmp', 'file tmp/up']);

    const controller = new AbortController();
    const aborted = await start('sleep 1000', withPython(), controller.signal);
    controller.abort();
    expect(await aborted.exited).toBe(137);
  });

  test("a family's snapshot is sent to the daemon only if its copy there is missing or damaged", async () => {
    const meter = await metered();
    const own = await openDockerEngine(store, meter.env);
    const open = (family: string) => own.start(specOf([base], shell('read go'), { ...withPython(), family }), never);
    const check = 'cat /a /twin; md5sum /large; stat -c %h /a';
    const maker = await open('one');
    await run(maker, `echo a >/a; ln /a /twin; head -c ${2 * MEGABYTE} /dev/urandom >/large`);
    const [id, made] = [await maker.checkpoints.seal(), await run(maker, check)];
    await maker.close();
    async function isSent(family: string, before = 'true') {
      const sandbox = await open(family);
      await run(sandbox, before);
      meter.sent = 0;
      expect(await sandbox.checkpoints.restore(id)).toBe(true);
      expect(await run(sandbox, check)).toBe(made);
      await sandbox.close();
      return meter.sent > MEGABYTE;
    }
    const damage = 'echo bad | dd conv=notrunc of=$(ls /.bake/snapshots/*) 2>/dev/null';
    expect([await isSent('one'), await isSent('one', damage), await isSent('one')]).toEqual([false, true, false]);
    expect(await isSent('other')).toBe(true);

    rmSync(join(store.home, 'snapshots', id), { recursive: true });
    const later = await open('one');
    const next = await later.checkpoints.seal();
    expect(await run(later, 'ls /.bake/snapshots | cut -d. -f1')).toBe(`${next}\n`);
    await finish(later, '\n');
    await later.changes();
    await later.close();
    await own.close();
    expect(await listed('ps', '-a')).toEqual([]);
    await daemon.docker(['volume', 'rm', ...(await listed('volume', 'ls', '-f', 'name=bake-cache'))]);
  });

  test("a killed bake's containers die or are swept, and only its layer volumes stay", async () => {
    const meter = await metered();
    const killed = await openDockerEngine(store, meter.env);
    const mounts: Mount[] = [python, { kind: 'folder', source: folderWith({ a: '' }), target: '/in' }];
    await (await start('true', withPython())).close();
    await killed.start(specOf([base], shell('sleep 1000'), { python: PYTHON, mounts }), never);
    await killed.start(specOf([base], shell('sleep 1000'), { mounts }), never);
    expect(meter.sent).toBeLessThan(MEGABYTE);
    const sweep = async () => (await openDockerEngine(store, daemon.env)).close();
    const containers = () => listed('ps', '-a', '--filter', 'label=bake.engine');

    await sweep();
    expect(await containers()).toHaveLength(2);
    meter.cut();
    for (let tries = 0; tries < 300 && (await containers()).length > 1; tries++) await sleep(200);
    expect(await containers()).toHaveLength(1);
    // This releases the lock, as the death of its process would.
    await killed.close();
    await sweep();
    expect(await containers()).toEqual([]);
    const volume = expect.stringMatching(/^bake-layer-[0-9a-f]{64}-/);
    expect(await listed('volume', 'ls')).toEqual([volume, volume]);
  });

  test('refuses what it cannot do, and leaves nothing when a start fails', async () => {
    await expect(start('true', { network: 'private', hostLoopback: true })).rejects.toThrow('loopback');
    const mounts: Mount[] = [{ kind: 'scratch', target: '/work' }];
    await expect(start('true', { python: '/missing', mounts })).rejects.toMatchObject({ exitCode: 3 });
    expect([...(await listed('ps', '-a')), ...(await listed('volume', 'ls', '-f', 'name=scratch'))]).toEqual([]);
  });
});
