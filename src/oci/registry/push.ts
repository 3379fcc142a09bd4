import type { Store } from '../../store/store.ts';
import { contentOf, type Content } from '../content.ts';
import type { Digest } from '../digest.ts';
import type { Descriptor } from '../model.ts';
import { inParallel } from '../parallel.ts';
import type { Reference } from '../reference.ts';
import type { ConnectionOptions } from './connection.ts';
import { otherHome, rememberHome } from './homes.ts';
import { addReferrers, listReferrers } from './referrers.ts';
import { withRepository, type Repository } from './repository.ts';

export interface Push {
  /** A manifest or an index, in the store with all that it names. */
  readonly root: Descriptor;
  /** The repository. Its own tag is not used. */
  readonly to: Reference;
  readonly tags: readonly string[];
  /** Manifests by their subject. A promise, so that they can be worked out while the layers are sent. */
  readonly attachments?: Promise<ReadonlyMap<Digest, readonly Descriptor[]>> | undefined;
}

/** How many blobs went which way. */
export type PushCounts = Record<'present' | 'mounted' | 'uploaded', number>;

/** Below this size, a mount saves nothing. */
const WORTH_MOUNTING = 16 << 10;

/** A tag is written only when all that it names is in the registry. */
export async function pushImage(store: Store, push: Push, options: ConnectionOptions = {}): Promise<PushCounts> {
  const { root, to, tags } = push;
  const content = await contentOf(store.blobs, [root]);
  const large = content.blobs.filter(({ size }) => size >= WORTH_MOUNTING);
  const homes = new Map(large.map((blob) => [blob.digest, otherHome(store, to, blob)]));
  const alsoRead = [...new Set(homes.values())].filter((home) => home !== undefined);
  const counts = { present: 0, mounted: 0, uploaded: 0 };

  const putManifest = async (repository: Repository, manifest: Descriptor, tag?: string): Promise<void> =>
    repository.putManifest(tag ?? manifest.digest, manifest.mediaType, await store.blobs.readBytes(manifest));
  const putContent = async (repository: Repository, { blobs, manifests }: Content): Promise<void> => {
    await inParallel(
      blobs.toSorted((a, b) => b.size - a.size),
      async (blob) => counts[await repository.putBlob(store.blobs, blob, homes.get(blob.digest))]++,
    );
    for (const manifest of manifests) await putManifest(repository, manifest);
  };

  await withRepository(to, { ...options, access: 'push', alsoRead }, async (repository) => {
    const current = await Promise.all(tags.map((tag) => repository.hasManifest(tag, root)));
    if (!current.includes(true)) {
      await putContent(repository, { ...content, manifests: content.manifests.slice(0, -1) });
      rememberHome(store, to, large);
    }
    for (const tag of tags.filter((_, at) => !current[at])) await putManifest(repository, root, tag);

    for (const [subject, attached] of (await push.attachments) ?? []) {
      const known = await listReferrers(repository, subject);
      const missing = attached.filter(({ digest }) => !known.entries.some((entry) => entry.digest === digest));
      if (missing.length === 0) continue;
      await putContent(repository, await contentOf(store.blobs, missing));
      await addReferrers(repository, known, missing);
    }
  });
  return counts;
}
