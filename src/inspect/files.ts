import { createHash } from 'node:crypto';
import type { Blobs } from '../oci/blobs.ts';
import { squash } from '../oci/changes.ts';
import type { Entry } from '../oci/entry.ts';
import { readLayer } from '../oci/layer.ts';
import type { Layer } from '../oci/model.ts';

/** A path of an image. A hard link shows as the file that it shares. */
export interface ImageFile extends Entry {
  readonly hash?: string;
}

/** Gives a function from layers to the files that show through them. It reads each layer once. */
export function fileReader(blobs: Blobs, signal: AbortSignal): (layers: readonly Layer[]) => Promise<ImageFile[]> {
  const listings = new Map<string, ImageFile[]>();
  return async (layers) => {
    const known = new Map<string, ImageFile>();
    const sets: ImageFile[][] = [];
    for (const layer of layers) {
      const listing = listings.get(layer.diffId) ?? (await list(blobs, layer, signal));
      listings.set(layer.diffId, listing);
      sets.push(
        listing.map((entry) => {
          const shared = entry.type === 'hardlink' ? known.get(entry.link ?? '') : undefined;
          const file = shared ? { ...shared, path: entry.path } : entry;
          known.set(file.path, file);
          return file;
        }),
      );
    }
    return squash(sets).filter(({ type, path }) => type !== 'whiteout' && path !== '');
  };
}

async function list(blobs: Blobs, layer: Layer, signal: AbortSignal): Promise<ImageFile[]> {
  const files: ImageFile[] = [];
  for await (const { entry, body } of readLayer(blobs, layer)) {
    if (entry.type !== 'file') {
      files.push(entry);
      continue;
    }
    const hash = createHash('sha256');
    for await (const chunk of body) {
      signal.throwIfAborted();
      hash.update(chunk);
    }
    files.push({ ...entry, hash: hash.digest('hex') });
  }
  return files;
}
