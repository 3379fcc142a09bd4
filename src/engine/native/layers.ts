import { join } from 'node:path';
import { BakeError, MachineError, messageOf } from '../../errors.ts';
import { hexOf, isDigest, keyOf } from '../../oci/digest.ts';
import { readLayer } from '../../oci/layer.ts';
import type { Layer } from '../../oci/model.ts';
import type { Store } from '../../store/store.ts';
import { Creator } from './create.ts';
import { removeTree } from './remove.ts';
import type { Snapshot, Snapshots } from './snapshots.ts';
import { Stack } from './stack.ts';
import { Unpacker } from './unpack.ts';
import type { Xattrs } from './xattrs.ts';

/** What the parts of the native engine share. */
export interface Storage {
  readonly store: Store;
  readonly snapshots: Snapshots;
  readonly xattrs: Xattrs;
}

/**
 * The snapshots that an image's overlay is made of, lowest first, unpacked if need be. With `check`, damaged
 * ones are made again; without it, the caller must find out whether they are intact.
 */
export async function unpackLayers(
  storage: Storage,
  layers: readonly Layer[],
  { check, signal }: { readonly check: boolean; readonly signal: AbortSignal },
): Promise<Snapshot[]> {
  let stack: Snapshot[] = [];
  for (const layer of layers) {
    if (!isDigest(layer.diffId)) throw new MachineError(`${JSON.stringify(layer.diffId)} is not a SHA-256 digest`);
    const lower = stack;
    const ids = { alone: hexOf(layer.diffId), onLower: keyOf([layer.diffId, lower.map(({ id }) => id)]) };
    const existing = async (): Promise<Snapshot | undefined> => {
      const found = storage.snapshots.find(ids.alone) ?? storage.snapshots.find(ids.onLower);
      return found && (!check || (await storage.snapshots.intact(found))) ? found : undefined;
    };
    const snapshot =
      (await existing()) ??
      (await storage.store.exclusively(
        `unpack ${layer.diffId}`,
        signal,
        async () => (await existing()) ?? unpackLayer(storage, layer, lower, ids, signal),
      ));
    // An overlay refuses a folder that it has twice, and the higher copy hides all of the lower.
    stack = [...(snapshot.hidesLower ? [] : lower.filter(({ id }) => id !== snapshot.id)), snapshot];
  }
  return stack;
}

async function unpackLayer(
  { store, snapshots, xattrs }: Storage,
  layer: Layer,
  lower: readonly Snapshot[],
  ids: { readonly alone: string; readonly onLower: string },
  signal: AbortSignal,
): Promise<Snapshot> {
  const staged = store.temporaryFolder();
  const scratch = store.temporaryFolder();
  try {
    const below = new Stack(
      lower.map(({ files }) => files),
      xattrs,
    );
    const unpacker = new Unpacker(join(staged, 'files'), below, new Creator(scratch, xattrs));
    const { usedLower, hidesLower } = await unpacker
      .unpack(readLayer(store.blobs, layer), signal)
      // Before the fingerprint is taken, since this changes the whiteouts' link count.
      .finally(() => removeTree(scratch));
    return await snapshots.add(usedLower ? ids.onLower : ids.alone, staged, { hidesLower }, layer.size);
  } catch (cause) {
    await removeTree(staged);
    if (cause instanceof BakeError || signal.aborted) throw cause;
    throw new MachineError(`cannot unpack layer ${layer.digest}: ${messageOf(cause)}`, {
      hint: `Check the free space in ${store.home}.`,
      cause,
    });
  }
}
