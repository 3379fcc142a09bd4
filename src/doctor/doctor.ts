import { copyFileSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import type { CommonOptions } from '../build/options.ts';
import { outputOf } from '../check/output.ts';
import { openEngine } from '../engine/open.ts';
import { findProgram } from '../engine/programs.ts';
import { BakeError, MachineError, messageOf } from '../errors.ts';
import { hostPlatform } from '../oci/model.ts';
import { formatSize } from '../progress/format.ts';
import { listRecipes, loadRecipe } from '../recipe/load.ts';
import { withStore, type Store } from '../store/store.ts';

export interface Finding {
  readonly name: string;
  /** A warning limits what bake can do here. An error stops builds. */
  readonly status: 'ok' | 'warning' | 'error';
  readonly detail: string;
  readonly hint?: string | undefined;
}

type Probe = () => Promise<string> | string;

/** A first build holds a base, a Salt runtime and their unpacked copies. */
const ROOM_FOR_A_BUILD = 2e9;

const OPTIONAL_PROGRAMS = {
  mmdebstrap: 'making the base',
  git: 'formulas from git, and patches',
  zstd: 'bases with zstd layers',
};

/** Tries what a build needs of this machine, and loads the project's recipes. */
export async function doctor(options: CommonOptions = {}): Promise<Finding[]> {
  const { project = '.', signal = new AbortController().signal } = options;
  const examine = async (name: string, failed: Finding['status'], probe: Probe): Promise<Finding> => {
    try {
      return { name, status: 'ok', detail: await probe() };
    } catch (error) {
      signal.throwIfAborted();
      const hint = error instanceof BakeError ? error.hint : undefined;
      return { name, status: failed, detail: messageOf(error), hint };
    }
  };
  const engines = [
    await examine('native engine', 'warning', () => withStore(options, (store) => tryNative(store, signal))),
    await examine('Docker or Podman', 'warning', tryDaemon),
  ];
  const anyEngine = engines.some(({ status }) => status === 'ok');
  const store = await examine('store', 'error', () => withStore(options, ({ home }) => Promise.resolve(home)));
  const rest = await Promise.all([
    ...(store.status === 'ok' ? [examine('free space', 'warning', () => freeSpace(store.detail))] : []),
    ...Object.entries(OPTIONAL_PROGRAMS).map(([program, use]) =>
      examine(`${program}, for ${use}`, 'warning', () => findProgram(program)),
    ),
    ...listRecipes(project).map((name) => examine(`recipe ${name}`, 'warning', () => loadRecipe(project, name).file)),
  ]);
  return [...engines.map((engine) => (anyEngine ? engine : { ...engine, status: 'error' as const })), store, ...rest];
}

/** Starts a real container, whose one program is the static tini that the engine needs anyway. */
async function tryNative(store: Store, signal: AbortSignal): Promise<string> {
  const engine = await openEngine(store, 'native');
  try {
    const source = store.temporaryFolder();
    copyFileSync(findProgram('tini-static'), join(source, 'tini'));
    const command = { args: ['/probe/tini', '--version'], env: {} };
    const mounts = [{ kind: 'folder', source, target: '/probe' } as const];
    const network = { hostname: 'probe', network: 'private', resolver: 'mounted' } as const;
    const sandbox = await engine.start({ layers: [], platform: hostPlatform(), command, mounts, ...network }, signal);
    const { exitCode, stderr } = await outputOf(sandbox).finally(() => sandbox.close());
    if (exitCode !== 0) throw new MachineError(`a trial container exited with status ${exitCode}: ${stderr.trim()}`);
    return 'started a container';
  } finally {
    await engine.close();
  }
}

async function tryDaemon(): Promise<string> {
  const { connectDocker } = await import('../engine/docker/connect.ts');
  const { Version, Os, Arch } = await (await connectDocker()).version();
  return `version ${Version} on ${Os}/${Arch}`;
}

function freeSpace(folder: string): string {
  const { bavail, bsize } = statfsSync(folder);
  if (bavail * bsize >= ROOM_FOR_A_BUILD) return formatSize(bavail * bsize);
  throw new MachineError(`only ${formatSize(bavail * bsize)}`, { hint: 'Run `bake prune`, or move BAKE_HOME.' });
}
