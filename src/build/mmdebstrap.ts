import type { Readable } from 'node:stream';
import { execa } from 'execa';
import { canRun, checkPlatform } from '../engine/native/host.ts';
import { findProgram, lookUpProgram } from '../engine/programs.ts';
import { MachineError } from '../errors.ts';
import { writeLayer } from '../oci/layer.ts';
import type { Layer, Platform } from '../oci/model.ts';
import { readTar, type ReadItem } from '../oci/tar/read.ts';
import { lastLines } from '../salt/failure.ts';
import type { Bootstrap } from './bootstrap.ts';
import type { Session } from './session.ts';

/** These stay in dpkg's settings. Examples under /usr/share/doc are still installed, as states copy them. */
const NOT_INSTALLED = [
  'path-exclude=/usr/share/man/*/*',
  'path-exclude=/usr/share/info/*',
  'path-exclude=/usr/share/locale/*/*',
  'path-exclude=/usr/share/doc/*/changelog*',
  'path-exclude=/usr/share/doc/*/NEWS*',
];

/** mmdebstrap copies the first two from the host. An engine supplies the devices. */
const LEFT_OUT = /^(etc\/(resolv\.conf|hostname)$|dev\/|$)/;

/** Where Debian's name is not OCI's. */
const DEBIAN_ARCHITECTURES: Readonly<Record<string, string>> = { 386: 'i386', arm: 'armhf', ppc64le: 'ppc64el' };

function mmdebstrapArguments({ suite, mirror }: Bootstrap, platform: Platform): string[] {
  return [
    '--mode=root',
    // Its own check needs arch-test and a copy of the emulator, and bake has checked already.
    '--skip=check/qemu',
    '--variant=essential',
    // Without it, Debian 12 installs all of Perl to merge /usr: a quarter of the base.
    '--hook-dir=/usr/share/mmdebstrap/hooks/maybe-merged-usr',
    // Formulas count on `ps`, as do Salt's own service checks.
    '--include=apt,tzdata,ca-certificates,procps',
    `--architectures=${DEBIAN_ARCHITECTURES[platform.architecture] ?? platform.architecture}`,
    '--format=tar',
    ...NOT_INSTALLED.map((setting) => `--dpkgopt=${setting}`),
    '--',
    suite,
    '-',
    ...(mirror ? [mirror] : []),
  ];
}

export interface MmdebstrapRun {
  readonly stdout: Readable;
  /** Waits for its end, and cleans up. */
  finish(): Promise<{ readonly failed: boolean; readonly stderr: string }>;
}

function runOnHost({ store, signal }: Session, args: readonly string[], platform: Platform): MmdebstrapRun {
  checkPlatform(platform);
  // In namespaces of its own, mmdebstrap's mounts and processes end with it, however bake ends.
  const contained = ['--pdeathsig', 'KILL', findProgram('unshare'), '--mount', '--pid', '--mount-proc', '--kill-child'];
  const mmdebstrap = execa(findProgram('setpriv'), [...contained, findProgram('mmdebstrap'), ...args], {
    env: { TMPDIR: store.temporaryFolder(), LC_ALL: 'C' },
    stdin: 'ignore',
    buffer: { stdout: false },
    cancelSignal: signal,
    killSignal: 'SIGKILL',
    reject: false,
  });
  return { stdout: mmdebstrap.stdout, finish: () => mmdebstrap };
}

/** With the native engine, a missing program is reported instead: installing it is better than fetching a seed. */
async function needsSeed(session: Session, platform: Platform): Promise<boolean> {
  if (process.env.BAKE_SEED_IMAGE) return true;
  const hasPrograms = ['setpriv', 'unshare', 'mmdebstrap'].every((name) => lookUpProgram(name));
  const mayMount = async (): Promise<boolean> =>
    !(await execa(findProgram('unshare'), ['--mount', 'true'], { reject: false })).failed;
  return !(hasPrograms && canRun(platform) && (await mayMount())) && (await session.engine()).name === 'docker';
}

export async function bootstrapLayer(session: Session, base: Bootstrap, platform: Platform): Promise<Layer> {
  const { store, signal } = session;
  const args = mmdebstrapArguments(base, platform);
  const mmdebstrap = (await needsSeed(session, platform))
    ? await (await import('./seeded-mmdebstrap.ts')).runSeeded(session, args, platform)
    : runOnHost(session, args, platform);
  async function* entries(): AsyncGenerator<ReadItem> {
    try {
      for await (const item of readTar(mmdebstrap.stdout.iterator({ destroyOnReturn: false }))) {
        if (!LEFT_OUT.test(item.entry.path)) yield item;
      }
    } finally {
      mmdebstrap.stdout.resume();
      requireSuccess(await mmdebstrap.finish());
    }
  }
  function requireSuccess({ failed, stderr }: { failed: boolean; stderr: string }): void {
    signal.throwIfAborted();
    if (!failed) return;
    throw new MachineError(`mmdebstrap could not make Debian ${base.suite}:\n${session.mask.text(lastLines(stderr))}`, {
      hint: "Check the suite's name, and that this machine reaches the mirror.",
    });
  }
  return writeLayer(store.blobs, entries(), signal);
}
