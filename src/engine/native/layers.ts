import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { BakeError, MachineError, messageOf } from '../../errors.ts';
import { hexOf, isDigest, keyOf } from '../../oci/digest.ts';
import type { Change } from '../../oci/entry.ts';
import { readLayer } from '../../oci/layer.ts';
import type { Layer } from '../../oci/model.ts';
import type { TarItem } from '../../oci/tar/format.ts';
import { itemsOf } from '../../oci/tar/write.ts';
import type { Store } from '../../store/store.ts';
import { Creator } from './create.ts';
import { removeTree } from './remove.ts';
import type { Snapshot, Snapshots } from './snapshots.ts';
import { Stack } from './stack.ts';
import { Unpacker, type Unpacked } from './unpack.ts';
import type { Xattrs } from './xattrs.ts';

const FILES_PER_TURN = 20;

/** What the parts of the native engine share. */
export interface Storage {
  readonly store: Store;
  readonly snapshots: Snapshots;
  readonly xattrs: Xattrs;
  /** Removes a temporary folder while other work goes on. */
  readonly discard: (folder: string) => void;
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

/** Makes a layer's snapshot from the very files that it is being written from, with no decompressing. */
export async function prepareLayer(
  storage: Storage,
  changes: readonly Change[],
  written: Promise<Layer>,
  signal: AbortSignal,
): Promise<void> {
  const { staged } = await stage(storage, breathing(itemsOf(changes)), [], signal);
  const { diffId, size } = await written;
  const id = hexOf(diffId);
  await storage.store.exclusively(`unpack ${diffId}`, signal, async () =>
    storage.snapshots.find(id) ? removeTree(staged) : storage.snapshots.add(id, staged, { hidesLower: false }, size),
  );
}

/** Small files are copied with blocking calls, so the compressor gets its turn between them. */
async function* breathing(items: Iterable<TarItem>): AsyncGenerator<TarItem> {
  let count = 0;
  for (const item of items) yield ++count % FILES_PER_TURN === 0 ? await nextTurn(item) : item;
}

async function unpackLayer(
  storage: Storage,
  layer: Layer,
  lower: readonly Snapshot[],
  ids: { readonly alone: string; readonly onLower: string },
  signal: AbortSignal,
): Promise<Snapshot> {
  const { store, snapshots } = storage;
  try {
    const { staged, usedLower, hidesLower } = await stage(storage, readLayer(store.blobs, layer), lower, signal);
    return await snapshots.add(usedLower ? ids.onLower : ids.alone, staged, { hidesLower }, layer.size);
  } catch (cause) {
    if (cause instanceof BakeError || signal.aborted) throw cause;
    throw new MachineError(`cannot unpack layer ${layer.digest}: ${messageOf(cause)}`, {
      hint: `Check the free space in ${store.home}.`,
      cause,
    });
  }
}

/** Writes a layer's entries to `files` in a new temporary folder. */
async function stage(
  { store, xattrs }: Storage,
  items: AsyncIterable<TarItem>,
  lower: readonly Snapshot[],
  signal: AbortSignal,
): Promise<Unpacked & { readonly staged: string }> {
  const staged = store.temporaryFolder();
  const scratch = store.temporaryFolder();
  const below = new Stack(
    lower.map(({ files }) => files),
    xattrs,
  );
  try {
    const unpacker = new Unpacker(join(staged, 'files'), below, new Creator(scratch, xattrs));
    return { ...(await unpacker.unpack(items, signal)), staged };
  } catch (error) {
    await removeTree(staged);
    throw error;
  } finally {
    // Before the fingerprint is taken, since this changes the whiteouts' link count.
    await removeTree(scratch);
  }
}
