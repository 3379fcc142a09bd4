import { DamagedError } from '../../oci/blobs.ts';
import type { Layer } from '../../oci/model.ts';
import type { Store } from '../../store/store.ts';
import type { Engine, Sandbox, SandboxSpec } from '../engine.ts';
import { checkHost, checkPlatform } from './host.ts';
import { prepareLayer, unpackLayers, type Storage } from './layers.ts';
import { removeTree } from './remove.ts';
import { NativeSandbox } from './sandbox.ts';
import { Snapshots } from './snapshots.ts';
import { Xattrs } from './xattrs.ts';

/** Overlayfs, runc and slirp4netns, with no daemon. */
export function openNativeEngine(store: Store): Engine {
  checkHost();
  let scratch: string | undefined;
  const xattrs = new Xattrs(() => (scratch ??= store.temporaryFolder()));
  const removals: Promise<unknown>[] = [];
  // What cannot be removed here goes with the store's work folder.
  const discard = (folder: string): void => void removals.push(removeTree(folder).catch(() => undefined));
  const storage = { store, snapshots: new Snapshots(store), xattrs, discard };
  return {
    name: 'native',
    async start(spec, signal) {
      checkPlatform(spec.platform);
      // A command that can touch nothing of the user's starts while its layers are checked.
      const isolated = !spec.command.terminal && !spec.mounts?.some(({ kind }) => kind === 'volume');
      const sandbox =
        (isolated ? await tryStart(storage, spec, false, signal) : undefined) ??
        (await tryStart(storage, spec, true, signal));
      if (sandbox) return sandbox;
      throw new DamagedError('an unpacked layer was damaged', { hint: 'Run the command again.' });
    },
    prepare: (changes, layer, signal) => prepareLayer(storage, changes, layer, signal),
    async close() {
      await Promise.all([storage.snapshots.close(), ...removals]);
    },
  };
}

/** Gives nothing if a layer turns out to be damaged. */
async function tryStart(
  storage: Storage,
  spec: SandboxSpec,
  check: boolean,
  signal: AbortSignal,
): Promise<Sandbox | undefined> {
  signal.throwIfAborted();
  const image = await unpackLayers(storage, spec.layers, { check, signal });
  const used = [...image];
  const mounted = new Map<Layer, string>();
  for (const mount of spec.mounts ?? []) {
    if (mount.kind !== 'layer') continue;
    for (const snapshot of await unpackLayers(storage, [mount.layer], { check, signal })) {
      used.push(snapshot);
      mounted.set(mount.layer, snapshot.files);
    }
  }

  const sandbox = new NativeSandbox(
    storage,
    spec,
    image.map(({ files }) => files),
    signal,
  );
  const [started] = await Promise.allSettled([sandbox.start((layer) => mounted.get(layer) as string)]);
  const checks = await Promise.allSettled(used.map(async (snapshot) => storage.snapshots.intact(snapshot)));
  const intact = checks.every((result) => result.status === 'fulfilled' && result.value);
  if (intact && started.status === 'fulfilled') return sandbox;
  await sandbox.close();
  if (intact && started.status === 'rejected') throw started.reason;
  return undefined;
}
