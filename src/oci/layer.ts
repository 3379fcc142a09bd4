import { createHash, type Hash } from 'node:crypto';
import { MachineError } from '../errors.ts';
import type { Blobs } from './blobs.ts';
import { Blocks } from './blocks.ts';
import { finishDigest, type DiffId } from './digest.ts';
import { gzip } from './gzip.ts';
import { MediaType, type Layer } from './model.ts';
import { readTar, type ReadItem } from './tar/read.ts';
import { writeTar, type TarSource } from './tar/write.ts';

/** Packs, compresses and stores a layer in one pass. */
export async function writeLayer(blobs: Blobs, entries: TarSource, signal?: AbortSignal): Promise<Layer> {
  const hash = createHash('sha256');
  const blocks = new Blocks();
  const tar = hashed(writeTar(entries, signal, blocks), hash);
  const blob = await blobs.write(gzip(tar, { onCompressed: (block) => blocks.recycle(block) }));
  return { mediaType: MediaType.gzipLayer, ...blob, diffId: finishDigest(hash) as DiffId };
}

/** A layer's uncompressed bytes. It throws at the end if they do not match the diff ID. */
export async function* readLayerTar(blobs: Blobs, layer: Layer): AsyncGenerator<Buffer> {
  const { decompress } = await import('./decompress.ts');
  const hash = createHash('sha256');
  yield* hashed(decompress(blobs.read(layer)), hash);
  const diffId = finishDigest(hash);
  if (diffId !== layer.diffId) {
    throw new MachineError(`layer ${layer.digest} has the wrong diff ID: got ${diffId}, wanted ${layer.diffId}`, {
      hint: "The image's config does not match its layers. Fetch or make the image again.",
    });
  }
}

/** A layer's entries. Nothing read is to be trusted until the iteration has ended. */
export async function* readLayer(blobs: Blobs, layer: Layer): AsyncGenerator<ReadItem> {
  try {
    yield* readTar(readLayerTar(blobs, layer));
  } catch (error) {
    // A damaged blob shows as bad gzip or tar long before its end, where its digest is checked and it is dropped.
    for await (const chunk of blobs.read(layer)) void chunk;
    throw error;
  }
}

async function* hashed(chunks: AsyncIterable<Buffer>, hash: Hash): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) {
    hash.update(chunk);
    yield chunk;
  }
}
