import type { Blobs } from './blobs.ts';
import { INDEX_TYPES } from './manifest.ts';
import type { Descriptor } from './model.ts';

/** All that a manifest or an index needs in order to be whole. */
export interface Content {
  /** Configs and layers. */
  readonly blobs: readonly Descriptor[];
  /** Each after those that it names. */
  readonly manifests: readonly Descriptor[];
}

export function uniqueBlobs<T extends Descriptor>(blobs: readonly T[]): T[] {
  return [...new Map(blobs.map((blob) => [blob.digest, blob])).values()];
}

/** Reads a document that bake wrote, and so need not check. */
export async function ownDocument<T>(blobs: Blobs, descriptor: Descriptor): Promise<T> {
  return JSON.parse((await blobs.readBytes(descriptor)).toString()) as T;
}

export interface OwnManifest {
  readonly config: Descriptor;
  readonly layers: readonly Descriptor[];
}

/** Lists `roots`, which bake wrote, and everything below them. */
export async function contentOf(store: Blobs, roots: readonly Descriptor[]): Promise<Content> {
  const blobs: Descriptor[] = [];
  const manifests: Descriptor[] = [];
  const visit = async (entry: Descriptor): Promise<void> => {
    if (INDEX_TYPES.includes(entry.mediaType)) {
      for (const child of (await ownDocument<{ manifests: Descriptor[] }>(store, entry)).manifests) await visit(child);
    } else {
      const { config, layers } = await ownDocument<OwnManifest>(store, entry);
      blobs.push(config, ...layers);
    }
    manifests.push(entry);
  };
  for (const root of roots) await visit(root);
  return { blobs: uniqueBlobs(blobs), manifests: uniqueBlobs(manifests) };
}
