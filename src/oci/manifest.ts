import { MachineError, UsageError } from '../errors.ts';
import type { Blobs } from './blobs.ts';
import type { DiffId } from './digest.ts';
import { readDocument, type BlobSource, type Document } from './documents.ts';
import { MediaType, type Descriptor, type Image, type Layer, type Platform } from './model.ts';

export const INDEX_TYPES: readonly string[] = [
  MediaType.index,
  'application/vnd.docker.distribution.manifest.list.v2+json',
];
export const MANIFEST_TYPES: readonly string[] = [
  MediaType.manifest,
  'application/vnd.docker.distribution.manifest.v2+json',
];

const LAYER_TYPES = new Map<string, string>([
  [MediaType.layer, MediaType.layer],
  [MediaType.gzipLayer, MediaType.gzipLayer],
  [MediaType.zstdLayer, MediaType.zstdLayer],
  ['application/vnd.docker.image.rootfs.diff.tar', MediaType.layer],
  ['application/vnd.docker.image.rootfs.diff.tar.gzip', MediaType.gzipLayer],
  ['application/vnd.docker.image.rootfs.diff.tar.zstd', MediaType.zstdLayer],
]);

const MAX_INDEX_DEPTH = 4;

export function formatPlatform({ os, architecture, variant }: Platform): string {
  return [os, architecture, ...(variant ? [variant] : [])].join('/');
}

/** A variant counts only where both sides name one. */
export function suitsPlatform(offered: Platform, wanted: Platform): boolean {
  const sameVariant = !offered.variant || !wanted.variant || offered.variant === wanted.variant;
  return offered.os === wanted.os && offered.architecture === wanted.architecture && sameVariant;
}

export function plainDescriptor({ mediaType, digest, size }: Descriptor): Descriptor {
  return { mediaType, digest, size };
}

export async function writeDocument(blobs: Blobs, mediaType: string, data: unknown): Promise<Descriptor> {
  return { mediaType, ...(await blobs.writeJson(data)) };
}

/** Sorts keys, so that a digest does not depend on the order in which the data was put together. */
export function sortedKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sortedKeys);
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(entries.map(([key, item]) => [key, sortedKeys(item)]));
}

export function writeConfig(blobs: Blobs, image: Image): Promise<Descriptor> {
  const { platform, created, config, history, layers } = image;
  const rootfs = { type: 'layers', diff_ids: layers.map((layer) => layer.diffId) };
  return writeDocument(blobs, MediaType.config, sortedKeys({ ...platform, created, config, rootfs, history }));
}

/** Stores the image's config and manifest, and returns the manifest's descriptor. */
export async function writeImage(blobs: Blobs, image: Image): Promise<Descriptor> {
  const manifest = await writeDocument(blobs, MediaType.manifest, {
    schemaVersion: 2,
    mediaType: MediaType.manifest,
    config: await writeConfig(blobs, image),
    layers: image.layers.map(plainDescriptor),
  });
  return { ...manifest, platform: image.platform };
}

export function indexOf(manifests: readonly Descriptor[]): object {
  return { schemaVersion: 2, mediaType: MediaType.index, manifests };
}

export function wrongPlatform(offered: readonly Platform[], wanted: Platform): UsageError {
  const names = offered.filter(({ os }) => os !== 'unknown').map(formatPlatform);
  return new UsageError(`the image is not for ${formatPlatform(wanted)}: it offers ${names.join(', ') || 'nothing'}`, {
    hint: 'Choose another base, or another --platform.',
  });
}

/** The entry of an index that is for the platform. One that names none may be for any. */
export function choosePlatform(entries: readonly Descriptor[], wanted: Platform): Descriptor {
  const images = entries.filter(isImageEntry);
  const chosen =
    images.find(({ platform }) => platform && formatPlatform(platform) === formatPlatform(wanted)) ??
    images.find(({ platform }) => platform && suitsPlatform(platform, wanted)) ??
    images.find(({ platform }) => !platform);
  if (!chosen)
    throw wrongPlatform(
      images.flatMap(({ platform }) => platform ?? []),
      wanted,
    );
  return chosen;
}

/** False for an attachment, such as an SBOM or a signature. */
export function isImageEntry({ artifactType }: Descriptor): boolean {
  return !artifactType || /\.image\.(config\.)?v1\+json$/.test(artifactType);
}

/** An image from its parsed config and its layers' blobs, lowest first. */
export function imageFromConfig(config: Document<'config'>, blobs: readonly Descriptor[]): Image {
  const diffIds = config.rootfs.diff_ids ?? [];
  if (diffIds.length !== blobs.length) {
    throw new MachineError(`the image has ${blobs.length} layers, but its config lists ${diffIds.length}`);
  }
  const layers = blobs.map(({ mediaType: stated, digest, size }, at): Layer => {
    const mediaType = LAYER_TYPES.get(stated);
    if (!mediaType) throw new MachineError(`layer ${digest} has the unsupported type ${JSON.stringify(stated)}`);
    return { mediaType, digest, size, diffId: diffIds[at] as DiffId };
  });
  const { os, architecture, variant, created, history = [] } = config;
  // Docker refuses a history that does not account for every layer.
  const complete = history.filter((entry) => !entry.empty_layer).length === layers.length;
  return {
    platform: { os, architecture, ...(variant && { variant }) },
    created,
    config: config.config ?? {},
    layers,
    history: complete ? history : layers.map(() => ({})),
  };
}

/** Reads an OCI or Docker manifest, or an index's manifest for the platform. Layers are not touched. */
export async function readImage(blobs: BlobSource, descriptor: Descriptor, platform: Platform): Promise<Image> {
  let entry = descriptor;
  for (let depth = 0; INDEX_TYPES.includes(entry.mediaType); depth++) {
    if (depth === MAX_INDEX_DEPTH) throw new MachineError(`image indexes are nested more than ${depth} deep`);
    entry = choosePlatform((await readDocument('index', blobs, entry)).manifests ?? [], platform);
  }
  if (!MANIFEST_TYPES.includes(entry.mediaType)) {
    throw new MachineError(`${entry.digest} has the type ${JSON.stringify(entry.mediaType)}, not an image's`);
  }
  const manifest = await readDocument('manifest', blobs, entry);
  const image = imageFromConfig(await readDocument('config', blobs, manifest.config), manifest.layers ?? []);
  if (!suitsPlatform(image.platform, platform)) throw wrongPlatform([image.platform], platform);
  return image;
}
