// Images as tar files: an OCI layout in a tar, and what `docker load` takes.
import { createReadStream, createWriteStream, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { extract, pack } from 'tar-stream';
import { MachineError, hasCode, messageOf } from '../errors.ts';
import type { Blobs } from './blobs.ts';
import { contentOf, uniqueBlobs } from './content.ts';
import { LAYOUT_MARKER, blobPath } from './layout.ts';
import { indexOf, writeConfig } from './manifest.ts';
import type { Descriptor, Image } from './model.ts';
import { stage, type Staged } from './staging.ts';

/** Times and owners are fixed, so that one image always gives one archive. */
function stageTar(
  blobs: Blobs,
  file: string,
  texts: Readonly<Record<string, string>>,
  content: readonly Descriptor[],
  signal?: AbortSignal,
): Promise<Staged> {
  return stage(file, async (staged) => {
    const tar = pack();
    const mtime = new Date(0);
    const fill = async (): Promise<void> => {
      for (const [name, text] of Object.entries(texts)) tar.entry({ name, mtime }, text);
      for (const name of ['blobs/', 'blobs/sha256/']) tar.entry({ name, mtime, type: 'directory' });
      for (const blob of content) {
        await pipeline(blobs.read(blob), tar.entry({ name: blobPath(blob.digest), size: blob.size, mtime }));
      }
      tar.finalize();
    };
    // Whichever side fails first has the cause; the other only sees its stream close.
    await Promise.all([fill(), pipeline(tar, createWriteStream(staged), { signal })]).finally(() => tar.destroy());
  });
}

export async function stageOciArchive(
  blobs: Blobs,
  file: string,
  entries: readonly Descriptor[],
  signal?: AbortSignal,
): Promise<Staged> {
  const content = await contentOf(blobs, entries);
  const texts = { 'oci-layout': LAYOUT_MARKER, 'index.json': JSON.stringify(indexOf(entries)) };
  return stageTar(blobs, file, texts, [...content.manifests, ...content.blobs], signal);
}

export async function stageDockerArchive(
  blobs: Blobs,
  file: string,
  images: readonly { readonly image: Image; readonly tags: readonly string[] }[],
  signal?: AbortSignal,
): Promise<Staged> {
  const content: Descriptor[] = [];
  const manifest: object[] = [];
  for (const { image, tags } of images) {
    const config = await writeConfig(blobs, image);
    content.push(config, ...image.layers);
    const layers = image.layers.map(({ digest }) => blobPath(digest));
    manifest.push({ Config: blobPath(config.digest), RepoTags: tags, Layers: layers });
  }
  return stageTar(blobs, file, { 'manifest.json': JSON.stringify(manifest) }, uniqueBlobs(content), signal);
}

/** Unpacks the index and the blobs, and nothing else: no other name, and no link, ever reaches the disk. */
export async function unpackOciArchive(file: string, folder: string, signal?: AbortSignal): Promise<void> {
  mkdirSync(join(folder, 'blobs', 'sha256'), { recursive: true });
  const tar = extract();
  const unpack = async (): Promise<void> => {
    for await (const entry of tar) {
      const name = /^(?:\.\/)?(index\.json|blobs\/sha256\/[0-9a-f]{64})$/.exec(entry.header.name)?.[1];
      if (name && entry.header.type === 'file') await pipeline(entry, createWriteStream(join(folder, name)));
      else entry.resume();
    }
  };
  try {
    await Promise.all([pipeline(createReadStream(file, { highWaterMark: 1 << 20 }), tar, { signal }), unpack()]);
  } catch (cause) {
    if (signal?.aborted || hasCode(cause, 'ENOSPC')) throw cause;
    throw new MachineError(`cannot read ${file} as an OCI archive: ${messageOf(cause)}`, {
      hint: 'It must be a whole, uncompressed tar file, as `-o oci-archive:FILE` writes.',
      cause,
    });
  }
}
