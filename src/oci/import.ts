import type { Blobs } from './blobs.ts';
import { uniqueBlobs } from './content.ts';
import type { BlobSource } from './documents.ts';
import type { Descriptor } from './model.ts';
import { inParallel } from './parallel.ts';

/** Copies into the store the blobs that it lacks, and verifies each. */
export async function importBlobs(
  source: BlobSource,
  blobs: Blobs,
  wanted: readonly Descriptor[],
  signal?: AbortSignal,
): Promise<void> {
  async function* chunksOf(blob: Descriptor): AsyncGenerator<Uint8Array> {
    for await (const chunk of source.read(blob)) {
      signal?.throwIfAborted();
      yield chunk;
    }
  }
  const missing = uniqueBlobs(wanted.filter((blob) => !blobs.has(blob)));
  await inParallel(missing, (blob) => blobs.write(chunksOf(blob), blob));
}
