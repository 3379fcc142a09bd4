// Reading an OCI image layout: a folder with index.json and blobs/.
import { createReadStream, existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { MachineError, UsageError } from '../errors.ts';
import { hexOf, type Digest } from './digest.ts';
import { parseDocument, readLimited, type BlobSource, type Document } from './documents.ts';
import { choosePlatform, isImageEntry } from './manifest.ts';
import type { Descriptor, Platform } from './model.ts';

export const TAG_ANNOTATION = 'org.opencontainers.image.ref.name';
/** The full reference, which containerd, Docker and Podman name an imported image by. */
export const NAME_ANNOTATION = 'io.containerd.image.name';
export const LAYOUT_MARKER = JSON.stringify({ imageLayoutVersion: '1.0.0' });

export function blobPath(digest: Digest): string {
  return `blobs/sha256/${hexOf(digest)}`;
}

export function tagOf(entry: Descriptor): string | undefined {
  return entry.annotations?.[TAG_ANNOTATION];
}

/** Refuses anything but a regular file: reading a pipe or a device might never end. */
function openFile(folder: string, name: string, label: string): AsyncIterable<Buffer> {
  const path = join(folder, name);
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) throw new MachineError(`${label} lacks the file ${name}`);
  return createReadStream(path, { highWaterMark: 1 << 20 });
}

export function layoutSource(folder: string, label = folder): BlobSource {
  return { read: ({ digest }) => openFile(folder, blobPath(digest), label) };
}

export function isLayout(folder: string): boolean {
  return existsSync(join(folder, 'index.json'));
}

export async function readLayoutIndex(folder: string, label = folder): Promise<Document<'index'>> {
  if (!isLayout(folder)) {
    throw new UsageError(`${label} is not an OCI layout: it has no index.json`, {
      hint: 'Make one with `bake build -o` or `skopeo copy`.',
    });
  }
  const what = `index.json of ${label}`;
  return parseDocument('index', await readLimited(openFile(folder, 'index.json', label), what), what);
}

/** The entry with the tag. With none given: the only image, or else `latest`. */
export async function findInLayout(
  folder: string,
  tag: string | undefined,
  platform: Platform,
  label = folder,
): Promise<Descriptor> {
  const entries = ((await readLayoutIndex(folder, label)).manifests ?? []).filter(isImageEntry);
  const tags = [...new Set(entries.map(tagOf))];
  const isOnly = tags.length === 1 || new Set(entries.map(({ digest }) => digest)).size === 1;
  const matching = tag === undefined && isOnly ? entries : entries.filter((it) => tagOf(it) === (tag ?? 'latest'));
  if (matching.length > 0) return choosePlatform(matching, platform);
  const known = tags.filter(Boolean).slice(0, 20).join(', ');
  throw new UsageError(`${label} has no image tagged ${tag ?? 'latest'}`, {
    hint: known ? `Its tags are: ${known}.` : 'It has no tags.',
  });
}
