import { readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { CommonOptions } from '../build/options.ts';
import { UsageError } from '../errors.ts';
import { Store } from './store.ts';
import { blobSizes, itemsOf, type Item } from './usage.ts';

export interface PruneOptions extends CommonOptions {
  /** Remove what has not been used for this many seconds. */
  readonly olderThan?: number | undefined;
  /** Then remove the least recently used, until the cache takes no more bytes than this. Named images do not count. */
  readonly maxSize?: number | undefined;
  /** Forget the named images too. */
  readonly images?: boolean | undefined;
}

export interface PruneResult {
  readonly freed: number;
  /** The cache that is left, without named images. */
  readonly left: number;
}

const DEFAULT_LIMIT = '20GB';

export function parseSize(text: string, label: string): number {
  const [, amount, unit = '', binary] = /^(\d+(?:\.\d+)?) ?(?:([kmgt])(i)?)?b?$/i.exec(text) ?? [];
  if (!amount)
    throw new UsageError(`${label} is ${JSON.stringify(text)}`, { hint: 'Give a size, such as 500MB or 10GB.' });
  return Number(amount) * (binary ? 1024 : 1000) ** (unit ? 'kmgt'.indexOf(unit.toLowerCase()) + 1 : 0);
}

/** With no limit given, empties the cache. It waits for builds that are running. */
export async function prune(options: PruneOptions = {}): Promise<PruneResult> {
  const { home, signal, onEvent, olderThan, maxSize = olderThan === undefined ? 0 : Infinity } = options;
  let store = Store.tryOpenAlone(home);
  if (!store) onEvent?.({ type: 'note', subject: 'store', text: 'waiting for other bake processes to finish' });
  store ??= await Store.open(home, signal, 'exclusive');
  return pruneAndClose(store, { ...options, maxSize });
}

/** Holds the cache to `$BAKE_CACHE_LIMIT`, unless the store is in use: the last build to end does it. */
export async function trimCache(home: string | undefined): Promise<void> {
  const maxSize = parseSize(process.env.BAKE_CACHE_LIMIT || DEFAULT_LIMIT, 'BAKE_CACHE_LIMIT');
  const store = Store.tryOpenAlone(home);
  if (store) await pruneAndClose(store, { maxSize });
}

async function pruneAndClose(store: Store, limits: PruneOptions & { maxSize: number }): Promise<PruneResult> {
  try {
    await store.sweep();
    for (const name of readdirSync(store.folder('locks'))) {
      if (/^\w{64}$/.test(name)) rmSync(join(store.home, 'locks', name));
    }
    return removeUnused(store, limits);
  } finally {
    await store.close();
  }
}

function removeUnused(
  store: Store,
  { olderThan = Infinity, maxSize, images }: PruneOptions & { maxSize: number },
): PruneResult {
  const blobs = blobSizes(store);
  const all = itemsOf(store, blobs);
  const isImage = (item: Item): boolean => item.kind === 'image' && !images;
  for (const name of all.filter(isImage).flatMap((image) => [...image.blobs])) blobs.delete(name);
  // A record of layers that a named image holds anyway costs nothing, and spares that image a rebuild.
  const backsImage = (item: Item): boolean => item.blobs.size > 0 && [...item.blobs].every((name) => !blobs.has(name));
  const items = all.filter((item) => !isImage(item) && !backsImage(item)).sort((a, b) => a.lastUsed - b.lastUsed);

  const users = new Map<string, number>();
  for (const name of items.flatMap((item) => [...item.blobs])) users.set(name, (users.get(name) ?? 0) + 1);
  const before = [...blobs.values(), ...items.map(({ bytes }) => bytes)].reduce((total, bytes) => total + bytes, 0);
  let left = before;
  // Renamed away first, so that a prune that is killed leaves nothing half removed.
  const bin = store.temporaryFolder();
  const dropBlob = (name: string): void => {
    if (!blobs.has(name)) return;
    rmSync(store.blobs.path(`sha256:${name}`));
    left -= blobs.get(name) ?? 0;
  };
  for (const name of blobs.keys()) if (!users.has(name)) dropBlob(name);

  const oldest = Date.now() - olderThan * 1000;
  for (const [index, item] of items.entries()) {
    if (left <= maxSize && item.lastUsed >= oldest && item.kind !== 'image') continue;
    renameSync(item.path, join(bin, String(index)));
    left -= item.bytes;
    for (const name of item.blobs) {
      users.set(name, (users.get(name) ?? 1) - 1);
      if (users.get(name) === 0) dropBlob(name);
    }
  }
  return { freed: before - left, left };
}
