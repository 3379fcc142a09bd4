import { text } from 'node:stream/consumers';
import { bootstrapRecipe } from '../build/bootstrap.ts';
import { madeLayer } from '../build/made-layer.ts';
import type { Session } from '../build/session.ts';
import { startTool } from '../build/tool-sandbox.ts';
import type { Mount } from '../engine/engine.ts';
import { MachineError } from '../errors.ts';
import { writeLayer } from '../oci/layer.ts';
import type { Layer, Platform } from '../oci/model.ts';
import { guestRoot } from '../package.ts';
import { lastLines } from './failure.ts';
import { PINS } from './runtime.ts';

const OUT = '.bake-out/';

/** Runs one of src/guest/runtime's programs on Debian 12, and keeps what it puts in /.bake-out. */
export async function makeRuntimeLayer(
  session: Session,
  { args, mounts, platform }: { args: string[]; mounts: Mount[]; platform: Platform },
): Promise<Layer> {
  const { store, signal, mask } = session;
  const base = await madeLayer(session, bootstrapRecipe(session, { suite: 'bookworm', mirror: undefined }, platform));
  const sandbox = await startTool(session, {
    layers: [base.layer],
    platform,
    args,
    mounts: [
      ...mounts,
      { kind: 'folder', source: guestRoot, target: '/.bake/src' },
      { kind: 'folder', source: PINS, target: '/.bake/pins' },
      { kind: 'cache', name: 'downloads', target: '/.bake/cache' },
    ],
  });
  try {
    const [status, stdout, stderr] = await Promise.all([sandbox.exited, text(sandbox.stdout), text(sandbox.stderr)]);
    signal.throwIfAborted();
    if (status !== 0) {
      throw new MachineError(`the Salt runtime could not be made:\n${mask.text(lastLines(stderr || stdout))}`, {
        hint: "Check that containers reach Debian's and Python's package indexes, and the names in salt.extensions.",
      });
    }
    const made = (await sandbox.changes()).filter(({ path }) => path.startsWith(OUT));
    return await writeLayer(
      store.blobs,
      made.map((change) => ({ ...change, path: change.path.slice(OUT.length) })),
      signal,
    );
  } finally {
    await sandbox.close();
  }
}
