// What src/engine/engine.ts promises. It assumes no file or network in common with the engine's host.
import { randomUUID } from 'node:crypto';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { ENGINE_RESOLV_CONF } from '../../../src/engine/engine.ts';
import type { Engine, Mount, Sandbox, SandboxSpec } from '../../../src/engine/engine.ts';
import type { Change } from '../../../src/oci/entry.ts';
import { writeLayer } from '../../../src/oci/layer.ts';
import type { Layer } from '../../../src/oci/model.ts';
import { Store } from '../../../src/store/store.ts';
import { folderWith } from '../../support/bake.ts';
import { file, folder, item, symlink } from '../../support/entries.ts';
import { PYTHON, busyboxItems, contentOf, finish, firstOutput, never, pythonMount } from './fixtures.ts';
import { shell, specOf, summary } from './fixtures.ts';

/** cap_net_raw=ep */
const CAPABILITY = '0100000200200000000000000000000000000000';
/** user::rw- user:1000:r-- group::r-- mask::r-- other::r-- */
const ACL = '0200000001000600ffffffff02000400e803000004000400ffffffff10000400ffffffff20000400ffffffff';

const at = (changes: readonly Change[], path: string) => changes.find((change) => change.path === path);

export function engineContract(open: (store: Store) => Promise<Engine>) {
  let store: Store;
  let engine: Engine;
  let layers: Layer[];
  let withPython: Partial<SandboxSpec> & { mounts: Mount[] };
  const sandboxes: Sandbox[] = [];

  async function start(script: string, more: Partial<SandboxSpec> = {}, signal = never) {
    const sandbox = await engine.start(specOf(layers, shell(script), more), signal);
    sandboxes.push(sandbox);
    return sandbox;
  }

  async function run(sandbox: Sandbox, script: string) {
    const { stdout, stderr, status } = await finish(await sandbox.exec(shell(`set -e; ${script}`)));
    expect({ stderr, status }).toEqual({ stderr: '', status: 0 });
    return stdout;
  }

  beforeAll(async () => {
    store = await Store.open(join(folderWith(), 'a store, named: é'));
    engine = await open(store);
    const lower = [
      folder('data'),
      ...['changed', 'deleted', 'hidden', 'kept'].map((name) => file(`data/${name}`, `${name}\n`)),
      ...['emptied', 'emptied/inner', 'opaque', 'replaced', 'tree'].map((name) => folder(name)),
      ...['emptied/inner/old', 'emptied/old', 'opaque/old', 'replaced/old', 'tree/leaf'].map((name) => file(name)),
    ];
    const upper = [
      folder('data', { mode: 0o750, gid: 1001 }),
      item('data/hidden', 'whiteout'),
      symlink('data/link', 'kept'),
      folder('opaque', { opaque: true }),
      file('opaque/new'),
    ];
    layers = [
      await writeLayer(store.blobs, [...(await busyboxItems()), ...lower]),
      await writeLayer(store.blobs, upper),
    ];
    withPython = { python: PYTHON, mounts: [await pythonMount(store)] };
  });
  afterEach(() => Promise.all(sandboxes.splice(0).map((sandbox) => sandbox.close())));
  afterAll(async () => {
    await engine?.close();
    await store?.close();
  });

  test('runs a command on the layers, with its streams, environment and status', async () => {
    const script = 'cat; ls /data /opaque; stat -c "%a %g" /data; pwd; hostname; echo "$A|$HOME"; echo no >&2; exit 7';
    const command = shell(script, { env: { PATH: '/bin', A: `a 'b' $c\né` }, workdir: '/data' });
    const sandbox = await start('', { command });
    expect(await finish(sandbox, 'input\n')).toEqual({
      stdout:
        'input\n/data:\nchanged\ndeleted\nkept\nlink\n\n/opaque:\nnew\n' + `750 1001\n/data\nbox\na 'b' $c\né|/root\n`,
      stderr: 'no\n',
      status: 7,
    });
    expect(await sandbox.changes()).toEqual([]);
  });

  test('execs beside the main command, as any user, in a confined container', async () => {
    const sandbox = await start('exec cat', { command: shell('exec cat', { user: 'app' }) });
    const as = async (user: string, script: string) =>
      (await finish(await sandbox.exec(shell(script, { user })))).stdout;
    expect(await as('app', 'id -u; id -g; id -G | grep -o 1002; echo $HOME')).toBe('1000\n1001\n1002\n/home/app\n');
    expect(await as('4321:extra', 'id -u; id -g')).toBe('4321\n1002\n');
    expect(await run(sandbox, 'id -u; ps -o user,comm | grep -c "^app *cat"')).toBe('0\n1\n');
    expect(await finish(await sandbox.exec(shell('cat; echo no >&2; exit 3')), 'in')).toEqual({
      stdout: 'in',
      stderr: 'no\n',
      status: 3,
    });
    const zeros = await finish(await sandbox.exec(shell('head -c 20000000 /dev/zero')));
    expect(zeros.stdout.length).toBe(20_000_000);
    expect((await finish(await sandbox.exec(shell('mount -t tmpfs none /tmp')))).status).not.toBe(0);
    expect(await run(sandbox, 'grep -c . /proc/net/route; grep -c -w box /etc/hosts')).toBe('1\n1\n');

    await run(sandbox, '(sleep 0.1 >/dev/null 2>&1 & echo $! >/tmp/orphan)');
    await run(sandbox, 'for i in $(seq 300); do [ -d /proc/$(cat /tmp/orphan) ] || exit 0; sleep 0.1; done; exit 1');
  });

  test('passes signals to the main command, and kills the rest when it ends', async () => {
    const trapping = await start('trap "echo bye; exit 5" TERM; sleep 1000 & echo up; wait');
    await firstOutput(trapping);
    await trapping.kill('SIGTERM');
    expect(await finish(trapping)).toMatchObject({ stdout: 'up\nbye\n', status: 5 });
    expect((await finish(await start('kill -KILL $$'))).status).toBe(137);
  });

  test('an abort kills the sandbox', async () => {
    const controller = new AbortController();
    const sandbox = await start('trap "" TERM INT; echo up; sleep 1000', {}, controller.signal);
    await firstOutput(sandbox);
    controller.abort();
    expect(await sandbox.exited).toBe(137);
    await expect(start('true', {}, controller.signal)).rejects.toThrow();
  });

  test('reports changes, with parents, and whiteouts only for what the image holds', async () => {
    const sandbox = await start(`set -e
      echo more >>/data/changed; rm /data/deleted; rm -r /tree
      touch /data/brief; rm /data/brief
      rm -r /replaced; ln -s data /replaced
      rm -r /emptied; mkdir -p /emptied/inner
      mkdir -p /new/deep; echo one >/new/deep/a; ln /new/deep/a /new/b; mkfifo /new/pipe`);
    expect((await finish(sandbox)).status).toBe(0);
    const changes = await sandbox.changes();
    expect(summary(changes)).toEqual([
      ...['directory data', 'file data/changed', 'whiteout data/deleted'],
      ...['directory emptied', 'directory emptied/inner', 'whiteout emptied/inner/old', 'whiteout emptied/old'],
      ...['directory new', 'file new/b', 'directory new/deep', 'file new/deep/a', 'fifo new/pipe'],
      ...['symlink replaced', 'whiteout tree'],
    ]);
    expect(at(changes, 'data')).toMatchObject({ mode: 0o750, gid: 1001 });
    expect(contentOf(at(changes, 'data/changed'))).toBe('changed\nmore\n');
    expect(at(changes, 'replaced')?.link).toBe('data');
    expect(at(changes, 'new/b')?.inode).toBeDefined();
    expect(at(changes, 'new/b')?.inode).toBe(at(changes, 'new/deep/a')?.inode);
    expect(['new/b', 'new/deep/a'].map((path) => contentOf(at(changes, path)))).toEqual(['one\n', 'one\n']);
  });

  test('keeps every attribute of a file, out of one sandbox and into the next', async () => {
    const long = `odd/${'n'.repeat(200)}`;
    const xattrs = { 'security.capability': CAPABILITY, 'system.posix_acl_access': ACL, 'user.binary': '00ff0a3d' };
    const sandbox = await start(
      `set -e; mkdir /odd; cd /odd; touch none setuid owned /${long} marked "$(printf 'caf\\351')"
      chmod 0 none; chmod 4755 setuid; chown 3000000:3000001 owned; touch -d @1234567890 owned
      ${PYTHON} -I -B -c 'import os
for name, value in ${JSON.stringify(xattrs)}.items(): os.setxattr("marked", name, bytes.fromhex(value))'`,
      withPython,
    );
    expect(await finish(sandbox)).toMatchObject({ stderr: '', status: 0 });
    const changes = await sandbox.changes();
    const paths = ['odd', 'odd/caf\xe9', 'odd/marked', long, 'odd/none', 'odd/owned', 'odd/setuid'];
    expect(changes.map(({ path }) => path)).toEqual(paths);
    const marks = Object.entries(at(changes, 'odd/marked')?.xattrs ?? {});
    expect(Object.fromEntries(marks.map(([name, value]) => [name, value.toString('hex')]))).toEqual(xattrs);

    const next = await start(
      `cd /odd; stat -c '%a %u %g' none setuid; stat -c '%u %g %Y' owned; ls "$(printf 'caf\\351')" /${long} | wc -l
      ${PYTHON} -I -B -c 'import os; print(os.getxattr("marked", "security.capability").hex())'`,
      { ...withPython, layers: [...layers, await writeLayer(store.blobs, changes)] },
    );
    expect((await finish(next)).stdout).toBe(`0 0 0\n4755 0 0\n3000000 3000001 1234567890\n2\n${CAPABILITY}\n`);
  });

  test('mounts are seen, and are no changes', async () => {
    const source = folderWith({ 'sub/note': 'from a folder\n' });
    const mounts: Mount[] = [
      { kind: 'layer', target: '/.bake/layer', layer: await writeLayer(store.blobs, [file('note', 'from a layer\n')]) },
      { kind: 'folder', target: '/.bake/in/folder', source },
      { kind: 'cache', target: '/.bake/cache', name: `contract-${randomUUID()}` },
      { kind: 'scratch', target: '/.bake/work' },
      { kind: 'scratch', target: '/mnt/elsewhere' },
    ];
    const first = await start(
      `cd /.bake; cat layer/note in/folder/sub/note; stat -c %a work
      echo kept >cache/note; touch work/note /mnt/elsewhere/note
      for place in layer in/folder; do touch $place/new 2>/dev/null || echo read-only; done`,
      { mounts },
    );
    expect((await finish(first)).stdout).toBe('from a layer\nfrom a folder\n755\nread-only\nread-only\n');
    expect(await first.changes()).toEqual([]);
    const second = await start('cat /.bake/cache/note; ls /.bake/work', { mounts });
    expect((await finish(second)).stdout).toBe('kept\n');
  });

  test("with the image's resolver, /etc/hosts and /etc/resolv.conf are ordinary files", async () => {
    const sandbox = await start(
      `set -e; test -f ${ENGINE_RESOLV_CONF}; test ! -e /etc/resolv.conf
      sed -i s/image/step/ /etc/hosts; echo mine >/etc/resolv.conf`,
      { ...withPython, resolver: 'image' },
    );
    expect(await finish(sandbox)).toMatchObject({ stderr: '', status: 0 });
    const changes = await sandbox.changes();
    expect(summary(changes)).toEqual(['directory etc', 'file etc/hosts', 'file etc/resolv.conf']);
    expect(changes.slice(1).map(contentOf)).toEqual(['# from the step\n', 'mine\n']);
  });

  test('a sealed snapshot, restored under a live command, gives the same changes', async () => {
    const spec = { ...withPython, mounts: [...withPython.mounts, { kind: 'scratch', target: '/.bake/work' } as const] };
    const main = 'read go; cat /made /data/changed /.bake/work/note; ls /data; rm /brief; echo last >/last';
    const work = 'echo made >/made; ln /made /twin; touch /brief; echo more >>/data/changed; rm /data/deleted';
    const ending = async (sandbox: Sandbox, own: string) => {
      expect(await sandbox.checkpoints.pending()).toEqual([]);
      await run(sandbox, 'echo note >/.bake/work/note');
      expect((await finish(sandbox, '\n')).stdout).toBe('made\nchanged\nmore\nnote\nchanged\nkept\nlink\n');
      const changes = await sandbox.changes();
      expect(summary(changes)).toEqual([
        ...['directory data', 'file data/changed', 'whiteout data/deleted'],
        ...['file last', 'file made', 'file own', 'file second', 'file twin'],
      ]);
      expect(contentOf(at(changes, 'own'))).toBe(own);
      expect(contentOf(at(changes, 'twin'))).toBe('made\n');
      expect(at(changes, 'twin')?.inode).toBe(at(changes, 'made')?.inode);
      return ['made', 'second', 'own', 'last'].map((path) => at(changes, path)?.snapshot);
    };

    const cold = await start(main, spec);
    await run(cold, 'echo cold >/own');
    await cold.checkpoints.settle();
    await run(cold, work);
    expect(summary(await cold.checkpoints.pending())).toEqual([
      ...['file brief', 'directory data', 'file data/changed', 'whiteout data/deleted', 'file made', 'file twin'],
    ]);
    const first = await cold.checkpoints.seal();
    await run(cold, 'touch /second');
    const second = await cold.checkpoints.seal();
    expect(await ending(cold, 'cold\n')).toEqual([first, second, undefined, undefined]);
    await cold.close();

    const cached = await start(main, spec);
    await run(cached, 'echo cached >/own');
    expect(await cached.checkpoints.restore(randomUUID())).toBe(false);
    expect(summary(await cached.checkpoints.pending())).toEqual(['file own']);
    expect(await cached.checkpoints.restore(first)).toBe(true);
    expect(await cached.checkpoints.restore(second)).toBe(true);
    expect(await ending(cached, 'cached\n')).toEqual([first, second, undefined, undefined]);
  });

  test('watched files count as changes only if they have changed', async () => {
    const watched = [
      '/data/changed',
      '/data/deleted',
      '/data/kept',
      '/tree/leaf',
      '/replaced/old',
      '/opaque/new',
      '/absent',
    ];
    const sandbox = await start('read go; chmod 600 /opaque/new', { ...withPython, watched });
    expect(await sandbox.checkpoints.pending()).toEqual([]);
    await run(sandbox, 'cat /data/kept; echo CHANGED 1<>/data/changed; rm -r /data/deleted /tree');
    const first = ['directory data', 'file data/changed', 'whiteout data/deleted'];
    expect(summary(await sandbox.checkpoints.pending())).toEqual([...first, 'whiteout tree']);
    await sandbox.checkpoints.seal();
    await finish(sandbox, '\n');
    const all = summary(await sandbox.changes());
    expect(all).toEqual([...first, 'directory opaque', 'file opaque/new', 'whiteout tree']);
  });

  test('a damaged or pruned snapshot is not restored', async () => {
    const maker = await start('read go', withPython);
    await run(maker, 'echo precious >/made');
    const damaged = await maker.checkpoints.seal();
    await run(maker, 'touch /second');
    const pruned = await maker.checkpoints.seal();
    await finish(maker, '\n');
    const stored = at(await maker.changes(), 'made')?.content?.file ?? '';
    await maker.close();
    const storedFile = Buffer.from(stored, 'latin1');
    writeFileSync(storedFile, readFileSync(storedFile, 'latin1').replace('precious', 'PRECIOUS'), 'latin1');
    rmSync(join(store.home, 'snapshots', pruned), { recursive: true });

    await engine.close();
    engine = await open(store);
    const sandbox = await start('read go', withPython);
    expect(await sandbox.checkpoints.restore(damaged)).toBe(false);
    expect(await sandbox.checkpoints.restore(pruned)).toBe(false);
    expect(await sandbox.checkpoints.pending()).toEqual([]);
  });
}
