// What only the native engine does: its own unpacking, snapshots, network and processes.
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { HOST_LOOPBACK, type SandboxSpec } from '../../../src/engine/engine.ts';
import { openEngine } from '../../../src/engine/open.ts';
import { MachineError } from '../../../src/errors.ts';
import { hexOf } from '../../../src/oci/digest.ts';
import { writeLayer } from '../../../src/oci/layer.ts';
import type { Layer } from '../../../src/oci/model.ts';
import type { TarItem } from '../../../src/oci/tar/format.ts';
import { Store } from '../../../src/store/store.ts';
import { folderWith } from '../../support/bake.ts';
import { file, folder, item, symlink } from '../../support/entries.ts';
import { busyboxItems, finish, never, shell, specOf } from './fixtures.ts';

let store: Store;
let base: Layer;

beforeAll(async () => {
  store = await Store.open(join(folderWith(), 'store'));
  base = await writeLayer(store.blobs, await busyboxItems());
});
afterAll(() => store.close());

const layerOf = (...items: TarItem[]) => writeLayer(store.blobs, items);
const snapshotOf = (layer: Layer) => join(store.home, 'snapshots', hexOf(layer.diffId));

/** With a new engine each time, as a new process would have. */
async function run(layers: readonly Layer[], script: string, more: Partial<SandboxSpec> = {}) {
  const engine = await openEngine(store, 'native');
  const sandbox = await engine.start(specOf([base, ...layers], shell(script), more), never);
  try {
    const result = await finish(sandbox);
    return { ...result, changes: await writeLayer(store.blobs, await sandbox.changes()) };
  } finally {
    await sandbox.close();
    await engine.close();
  }
}

describe('unpacking', () => {
  test('no link in a layer leads outside it', async () => {
    const outside = folderWith({ victim: 'untouched' });
    const before = fs.statSync(join(outside, 'victim'));
    const lower = await layerOf(symlink('from-lower', outside));
    const upper = await layerOf(
      ...[symlink('absolute', outside), file('absolute/a'), item('absolute/victim', 'whiteout')],
      ...[symlink('relative', `${'../'.repeat(20)}${outside}`), file('relative/b'), file('from-lower/c')],
      ...[symlink('over', `${outside}/victim`), file('over', 'replaced')],
      ...[symlink('pointer', `${outside}/victim`), item('twin', 'hardlink', { link: 'pointer', mode: 0o4777, uid: 9 })],
      ...[folder('swapped', { mode: 0o777 }), folder('swapped/victim', { mode: 0o777 }), symlink('swapped', outside)],
    );
    expect((await run([lower, upper], `ls ${outside}; cat /over`)).stdout).toBe('a\nb\nc\nreplaced');
    const thief = await layerOf(symlink('way', outside), item('loot', 'hardlink', { link: 'way/victim' }));
    await expect(run([thief], 'true')).rejects.toThrow('which is no file');
    await expect(run([await layerOf(symlink('loop', 'loop'), file('loop/a'))], 'true')).rejects.toThrow('form a loop');
    expect(fs.readdirSync(outside)).toEqual(['victim']);
    expect(fs.statSync(join(outside, 'victim'))).toEqual(before);
  });

  test('a layer that leaves out parents or link targets takes them from the layers below', async () => {
    const sparse = await layerOf(
      file('lib/new'),
      file('private/new'),
      item('twin', 'hardlink', { link: 'private/old' }),
    );
    const below = (mode: number) =>
      layerOf(
        folder('usr'),
        folder('usr/lib'),
        symlink('lib', 'usr/lib'),
        folder('private', { mode, uid: 7 }),
        file('private/old', 'old'),
      );
    const script = 'readlink /lib; ls /usr/lib; stat -c "%a %u" /private; cat /twin';
    expect((await run([await below(0o700), sparse], script)).stdout).toBe('usr/lib\nnew\n700 7\nold');
    expect((await run([await below(0o711), sparse], script)).stdout).toBe('usr/lib\nnew\n711 7\nold');
  });

  test("a layer cannot set the overlay's own attributes", async () => {
    const xattrs = { 'trusted.overlay.opaque': Buffer.from('y'), 'com.apple.provenance': Buffer.from('x') };
    expect((await run([await layerOf(folder('etc', { xattrs }))], 'ls /etc/passwd')).stdout).toBe('/etc/passwd\n');
  });

  test('an opaque root hides the layers below', async () => {
    const layers = [await layerOf(file('old')), await layerOf(folder('', { opaque: true }), ...(await busyboxItems()))];
    expect((await run(layers, 'test -e /old; echo $?')).stdout).toBe('1\n');
  });

  test('125 layers stack, and one may come twice', async () => {
    const layers = await Promise.all(
      Array.from({ length: 123 }, (_, n) => layerOf(file(`f${n}`), file('top', `${n}`))),
    );
    expect((await run([...layers, layers[5]], 'ls /f* | wc -l; cat /top')).stdout).toBe('123\n5');
  });

  test('umoci gets back what a sandbox changed in odd files', async () => {
    const xattrs = { 'user.binary': Buffer.from([0, 255, 10]) };
    const odd = await layerOf(
      ...[folder('d\xff', { xattrs }), file('d\xff/f\xfe', 'x', { xattrs, mode: 0, uid: 3_000_000 })],
      ...[item('d\xff/null', 'character', { device: [1, 3] }), item('d\xff/pipe', 'fifo')],
    );
    const { changes } = await run([odd], 'touch -d @5 /d?/*');
    const image = `${join(folderWith(), 'layout')}:a`;
    const cwd = folderWith();
    const script = `umoci init --layout "\${1%:a}" && umoci new --image "$1" && gzip -dc "$2" >layer.tar &&
      umoci raw add-layer --image "$1" layer.tar && umoci raw unpack --image "$1" root && cd root/d[!e] &&
      stat -c '%F %a %u %Y %t,%T' * && getfattr --only-values -n user.binary . f* | od -An -tx1`;
    const blob = store.blobs.path(changes.digest);
    expect(
      (await execa('sh', ['-c', script, 'sh', image, blob], { cwd, env: { LC_ALL: 'C' } })).stdout.split('\n'),
    ).toEqual([
      'regular file 0 3000000 5 0,0',
      'character special file 644 0 5 1,3',
      'fifo 644 0 5 0,0',
      ' 00 ff 0a 00 ff 0a',
    ]);
  });
});

describe('snapshots', () => {
  const identity = (layer: Layer) => fs.statSync(join(snapshotOf(layer), 'files', 'note')).ctimeMs;

  test('one is kept while intact, and made again once changed', async () => {
    const layer = await layerOf(file('note', 'right'));
    await Promise.all([run([layer], 'true'), run([layer], 'true')]);
    const made = identity(layer);
    await run([layer], 'echo more >>/note');
    expect(identity(layer)).toBe(made);

    const note = join(snapshotOf(layer), 'files', 'note');
    const { atime, mtime } = fs.statSync(note);
    fs.writeFileSync(note, 'wrong');
    fs.utimesSync(note, atime, mtime);
    expect((await run([layer], 'cat /note')).stdout).toBe('right');
    fs.rmSync(join(snapshotOf(base), 'files', 'bin'), { recursive: true });
    expect((await run([layer], 'cat /note')).stdout).toBe('right');
  });

  test('one from an earlier boot is trusted only if it was synced', async () => {
    const noise = (await execa('head', ['-c', '5000000', '/dev/urandom'], { encoding: 'buffer' })).stdout;
    const [large, small] = [await layerOf(file('note', Buffer.from(noise))), await layerOf(file('note', 'small'))];
    await run([large], 'true');
    await run([small], 'true');
    const made = [large, small].map(identity);
    for (const manifest of [large, small].map((layer) => join(snapshotOf(layer), 'manifest.json'))) {
      fs.writeFileSync(manifest, JSON.stringify({ ...JSON.parse(fs.readFileSync(manifest, 'utf8')), boot: 'earlier' }));
    }
    await run([large, small], 'true');
    expect([large, small].map((layer, n) => identity(layer) === made[n])).toEqual([true, false]);
  });
});

describe('isolation', () => {
  test("the host's loopback is reached only when asked for", async () => {
    const server = createServer({ allowHalfOpen: true }, (socket) => socket.end('host')).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const reach = async (address: string, more: Partial<SandboxSpec>) =>
      (await run([], `nc -w 10 ${address} ${(server.address() as AddressInfo).port}`, more)).stdout;
    try {
      expect(await reach('127.0.0.1', { network: 'host' })).toBe('host');
      expect(await reach(HOST_LOOPBACK, { network: 'private', hostLoopback: true })).toBe('host');
      expect(await reach(HOST_LOOPBACK, { network: 'private' })).toBe('');
      expect(await reach('127.0.0.1', { network: 'private' })).toBe('');
    } finally {
      server.close();
    }
  });

  test('an exec shares the private network, the capabilities and the filter', async () => {
    const engine = await openEngine(store, 'native');
    const sandbox = await engine.start(specOf([base], shell('cat'), { network: 'private' }), never);
    const script = `grep -o "^[a-z]*[0-9]" /proc/net/route | uniq
      grep -E "^(CapEff|Seccomp):" /proc/self/status; unshare -U true`;
    const result = await finish(await sandbox.exec(shell(script))).finally(() => sandbox.close());
    expect(result).toMatchObject({ stdout: 'tap0\nCapEff:\t00000000a80425fb\nSeccomp:\t2\n', status: 1 });
  });

  test('a sandbox that cannot start says why, and leaves no folder', async () => {
    const folders = () =>
      fs.readdirSync(join(store.home, 'work'), { recursive: true }).filter((name) => name.includes('skeleton'));
    await expect(run([], '', { command: shell('true', { user: 'nemo' }) })).rejects.toThrow(
      'no user "nemo" in /etc/passwd',
    );
    await expect(run([], '', { command: shell('true', { workdir: '/etc/passwd' }) })).rejects.toThrow(
      /cannot start.*not a directory/,
    );
    const foreign = run([], 'true', { platform: { os: 'linux', architecture: 'vax' } });
    await expect(foreign).rejects.toThrow(MachineError);
    await expect(foreign).rejects.toMatchObject({ hint: expect.stringContaining('qemu-user-static') });
    expect((await run([], '', { command: { args: ['nowhere'], env: {} } })).status).toBe(127);
    expect(folders()).toEqual([]);
  });
});
