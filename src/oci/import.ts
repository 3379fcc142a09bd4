import type { Blobs } from './blobs.ts';
import { uniqueBlobs } from './content.ts';
import type { Digest } from './digest.ts';
import type { BlobSource } from './documents.ts';
import { readImage } from './manifest.ts';
import type { Descriptor, Image, Platform } from './model.ts';
import { inParallel } from './parallel.ts';

export interface Imported {
  readonly image: Image;
  /** Of the manifest or index that the image's name stood for. */
  readonly digest: Digest;
}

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

export async function importImage(
  source: BlobSource,
  blobs: Blobs,
  root: Descriptor,
  platform: Platform,
  signal?: AbortSignal,
): Promise<Imported> {
  const image = await readImage(source, root, platform);
  await importBlobs(source, blobs, image.layers, signal);
  return { image, digest: root.digest };
}
