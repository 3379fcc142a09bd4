import { createReadStream, createWriteStream, mkdirSync } from 'node:fs';
import { join, posix } from 'node:path';
import { pipeline } from 'node:stream/promises';
import * as z from 'zod/mini';
import { BakeError, MachineError } from '../errors.ts';
import type { Blobs } from './blobs.ts';
import { decompress } from './decompress.ts';
import { parseChecked, parseDocument, readLimited } from './documents.ts';
import { inBlocks } from './blocks.ts';
import { gzip } from './gzip.ts';
import { imageFromConfig } from './manifest.ts';
import { MediaType, type Descriptor, type Image } from './model.ts';
import { inParallel } from './parallel.ts';
import { readTar } from './tar/read.ts';

/** Unpacks the index and the blobs, and nothing else: no other name, and no link, ever reaches the disk. */
export async function unpackOciArchive(file: string, folder: string, signal?: AbortSignal): Promise<void> {
  mkdirSync(join(folder, 'blobs', 'sha256'), { recursive: true });
  try {
    for await (const { entry, body } of readTar(decompress(createReadStream(file, { highWaterMark: 1 << 20 })))) {
      signal?.throwIfAborted();
      if (entry.type !== 'file' || !/^(index\.json|blobs\/sha256\/[0-9a-f]{64})$/.test(entry.path)) continue;
      await pipeline(body, createWriteStream(join(folder, entry.path)), { signal });
    }
  } catch (cause) {
    if (!(cause instanceof BakeError)) throw cause;
    throw new MachineError(`cannot read ${file} as an OCI archive: ${cause.message}`, {
      hint: cause.hint ?? 'It must be a whole tar file, as `-o oci-archive:FILE` writes.',
      cause,
    });
  }
}

/** Reads the members of an uncompressed tar file where they lie, by name. */
async function openMembers(file: string): Promise<(name: string) => AsyncIterable<Buffer>> {
  const places = new Map<string, { start: number; end: number }>();
  const links = new Map<string, string>();
  for await (const { entry, offset } of readTar(createReadStream(file, { highWaterMark: 1 << 20 }))) {
    const { path, type, size, link = '' } = entry;
    if (type === 'file' && size > 0) places.set(path, { start: offset, end: offset + size - 1 });
    // A layer that an image holds twice is saved once, and linked.
    if (type === 'symlink') links.set(path, posix.join(posix.dirname(path), link));
  }
  return (name) => {
    const place = places.get(links.get(name) ?? name);
    if (!place) throw new MachineError(`the saved image lacks ${JSON.stringify(name)}`);
    return createReadStream(file, { ...place, highWaterMark: 1 << 20 });
  };
}

/** What `docker save` wrote. */
export interface SavedImage {
  /** The names of members. The lowest layer is first. */
  readonly config: string;
  readonly layers: readonly string[];
  readonly member: (name: string) => AsyncIterable<Buffer>;
}

export async function openDockerArchive(file: string): Promise<SavedImage> {
  const member = await openMembers(file);
  const listing = z.array(z.object({ Config: z.string(), Layers: z.nullable(z.array(z.string())) }));
  const what = "the saved image's manifest";
  const [saved] = parseChecked(listing.check(z.minLength(1)), await readLimited(member('manifest.json'), what), what);
  return { config: saved!.Config, layers: saved!.Layers ?? [], member };
}

/** Imports what `docker save` wrote, compressing its layers. */
export async function importDockerArchive(file: string, blobs: Blobs, signal?: AbortSignal): Promise<Image> {
  const { config: configName, layers: names, member } = await openDockerArchive(file);
  const config = await readLimited(member(configName), 'the saved config');
  const layers = new Map<string, Descriptor>();
  await inParallel([...new Set(names)], async (name) => {
    signal?.throwIfAborted();
    layers.set(name, {
      mediaType: MediaType.gzipLayer,
      ...(await blobs.write(gzip(inBlocks(decompress(member(name)))))),
    });
  });
  return imageFromConfig(
    parseDocument('config', config, 'the saved config'),
    names.map((name) => layers.get(name)!),
  );
}
