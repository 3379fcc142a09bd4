// Images as tar files: an OCI layout in a tar, and what `docker load` takes.
import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import type { Blobs } from './blobs.ts';
import { contentOf, uniqueBlobs } from './content.ts';
import { inBlocks } from './blocks.ts';
import { gzip } from './gzip.ts';
import { readLayerTar } from './layer.ts';
import { LAYOUT_MARKER, blobPath } from './layout.ts';
import { indexOf, writeConfig } from './manifest.ts';
import { MediaType, type Descriptor, type Image, type Layer } from './model.ts';
import { stage, type Staged } from './staging.ts';
import type { TarItem } from './tar/format.ts';
import { writeTar } from './tar/write.ts';

interface TaggedImage {
  readonly image: Image;
  readonly tags: readonly string[];
  /** How many of the lowest layers to list but leave out, for a daemon that has them. */
  readonly omitLayers?: number | undefined;
}

/** Times and owners are fixed, so that one image always gives one archive. */
function tarOf(blobs: Blobs, texts: Record<string, string>, content: readonly Descriptor[]): AsyncGenerator<Buffer> {
  const file = { type: 'file', mode: 0o644, uid: 0, gid: 0, mtime: 0 } as const;
  const folder = { ...file, type: 'directory', mode: 0o755, size: 0 } as const;
  const items: TarItem[] = [
    ...Object.entries(texts).map(([path, text]) => ({
      entry: { ...file, path, size: Buffer.byteLength(text) },
      body: [Buffer.from(text)],
    })),
    ...['blobs', 'blobs/sha256'].map((path) => ({ entry: { ...folder, path }, body: [] })),
    ...content.map((blob) => ({
      entry: { ...file, path: blobPath(blob.digest), size: blob.size },
      body: blobs.read(blob),
    })),
  ];
  return writeTar(items);
}

export async function* ociArchive(blobs: Blobs, entries: readonly Descriptor[]): AsyncGenerator<Buffer> {
  const content = await contentOf(blobs, entries);
  const texts = { 'oci-layout': LAYOUT_MARKER, 'index.json': JSON.stringify(indexOf(entries)) };
  yield* tarOf(blobs, texts, [...content.manifests, ...content.blobs]);
}

/** Docker reads zstd only from version 23. */
async function withoutZstd(blobs: Blobs, layer: Layer): Promise<Descriptor> {
  if (layer.mediaType !== MediaType.zstdLayer) return layer;
  return { mediaType: MediaType.gzipLayer, ...(await blobs.write(gzip(inBlocks(readLayerTar(blobs, layer))))) };
}

export async function* dockerArchive(blobs: Blobs, images: readonly TaggedImage[]): AsyncGenerator<Buffer> {
  const content: Descriptor[] = [];
  const manifest: object[] = [];
  for (const { image, tags, omitLayers = 0 } of images) {
    const config = await writeConfig(blobs, image);
    const sent = await Promise.all(image.layers.slice(omitLayers).map((layer) => withoutZstd(blobs, layer)));
    content.push(config, ...sent);
    const layers = [...image.layers.slice(0, omitLayers), ...sent].map(({ digest }) => blobPath(digest));
    manifest.push({ Config: blobPath(config.digest), RepoTags: tags, Layers: layers });
  }
  yield* tarOf(blobs, { 'manifest.json': JSON.stringify(manifest) }, uniqueBlobs(content));
}

export function stageArchive(file: string, archive: AsyncIterable<Buffer>, signal?: AbortSignal): Promise<Staged> {
  return stage(file, (staged) => pipeline(archive, createWriteStream(staged), { signal }));
}
