// A small image and a Python, made from this machine's own programs, so that engines are tested with no network.
import { createReadStream, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { execa } from 'execa';
import type { Command, Mount, Process, SandboxSpec } from '../../../src/engine/engine.ts';
import { readContent } from '../../../src/oci/changes.ts';
import type { Change, Entry } from '../../../src/oci/entry.ts';
import { writeLayer } from '../../../src/oci/layer.ts';
import { hostPlatform, type Layer } from '../../../src/oci/model.ts';
import type { TarItem } from '../../../src/oci/tar/format.ts';
import { readTar } from '../../../src/oci/tar/read.ts';
import type { Store } from '../../../src/store/store.ts';
import { folderWith } from '../../support/bake.ts';
import { file, folder, item, symlink } from '../../support/entries.ts';

export const PYTHON = '/.bake/python/run';
export const never = new AbortController().signal;

export async function busyboxItems(): Promise<TarItem[]> {
  const applets = (await execa('/bin/busybox', ['--list'])).stdout.split('\n').filter((name) => name !== 'busybox');
  return [
    folder('bin'),
    file('bin/busybox', readFileSync('/bin/busybox'), { mode: 0o755 }),
    ...applets.map((name) => symlink(`bin/${name}`, 'busybox')),
    folder('etc'),
    file('etc/group', 'root:x:0:\napp:x:1001:\nextra:x:1002:app\n'),
    file('etc/hosts', '# from the image\n'),
    file('etc/passwd', 'root:x:0:0::/root:/bin/sh\napp:x:1000:1001::/home/app:/bin/sh\n'),
    folder('root', { mode: 0o700 }),
    item('tmp', 'directory', { mode: 0o1777 }),
  ];
}

/** The host's Python with its libraries, which runs on any image that has a shell. */
export async function pythonMount(store: Store): Promise<Mount> {
  const root = folderWith();
  const script = `
    set -e
    python=$(readlink -f /usr/bin/python3) lib=/usr/lib/$(basename $python)
    mkdir bin lib
    cp $python bin/python
    tar -C /usr --exclude='config-*' --exclude=test --exclude=idlelib --exclude=lib2to3 -c \${lib#/usr/} | tar -x
    cp $(ldd $python $lib/lib-dynload/*.so | grep -o '/[^ ]* (' | tr -d '(' | sort -u) lib/
    home=/.bake/python
    printf '#!/bin/sh\\nexec %s --library-path %s %s "$@"\\n' $home/lib/ld-*.so.* $home/lib $home/bin/python |
      sed "s|ld-\\*.so.\\*|$(basename lib/ld-*.so.*)|" >run
    chmod 755 run
    tar -cf all.tar bin lib run`;
  await execa('sh', ['-c', script], { cwd: root });
  const layer = await writeLayer(store.blobs, readTar(createReadStream(join(root, 'all.tar'))));
  return { kind: 'layer', target: '/.bake/python', layer };
}

export function shell(script: string, more: Partial<Command> = {}): Command {
  return { args: ['sh', '-c', script], env: { PATH: '/bin' }, ...more };
}

export function specOf(layers: readonly Layer[], command: Command, more: Partial<SandboxSpec> = {}): SandboxSpec {
  return { layers, command, platform: hostPlatform(), hostname: 'box', network: 'none', resolver: 'mounted', ...more };
}

/** Ends the input, and waits for the rest. */
export async function finish(process: Process, input: string | Buffer = '') {
  process.stdin.end(input);
  const [stdout, stderr, status] = await Promise.all([text(process.stdout), text(process.stderr), process.exited]);
  return { stdout, stderr, status };
}

/** Resolves once the process has written something, which is left to be read. */
export function firstOutput(process: Process) {
  return new Promise((resolve) => process.stdout.once('readable', resolve));
}

export function contentOf(change: Change | undefined) {
  return change && Buffer.concat([...readContent(change)]).toString();
}

export function summary(entries: readonly Entry[]) {
  return entries.map(({ type, path }) => `${type} ${path}`);
}
