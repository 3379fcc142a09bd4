import { createWriteStream, existsSync, mkdirSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { UsageError, hasCode } from '../errors.ts';
import { lockFile } from '../store/lock.ts';
import { Blobs } from './blobs.ts';
import { contentOf } from './content.ts';
import { LAYOUT_MARKER, blobPath, isLayout, readLayoutIndex, tagOf } from './layout.ts';
import { indexOf } from './manifest.ts';
import type { Descriptor } from './model.ts';
import { STAGING_PREFIX, moveTo, stage, type Staged } from './staging.ts';

/** Refuses a path that holds something other than a layout. */
export function checkLayoutTarget(folder: string): void {
  const hint = 'Name a new or empty folder, or an OCI layout.';
  try {
    const names = readdirSync(folder).filter((name) => !name.startsWith(STAGING_PREFIX) && name !== 'lost+found');
    if (names.length === 0 || names.includes('oci-layout')) return;
  } catch (cause) {
    if (hasCode(cause, 'ENOENT')) return;
    throw hasCode(cause, 'ENOTDIR') ? new UsageError(`${folder} is not a folder`, { hint }) : cause;
  }
  throw new UsageError(`${folder} holds other files, and is not an OCI layout`, { hint });
}

/** The layout's index with the entries added, or undefined if it has them. An entry takes its tag from any other. */
async function updatedIndex(folder: string, entries: readonly Descriptor[]): Promise<object | undefined> {
  if (!isLayout(folder)) return indexOf(entries);
  const index = await readLayoutIndex(folder);
  const present = index.manifests ?? [];
  const slot = (entry: Descriptor): string => tagOf(entry) ?? entry.digest;
  const identity = ({ digest, annotations }: Descriptor): string => JSON.stringify([digest, annotations]);
  const identities = new Set(present.map(identity));
  if (entries.every((entry) => identities.has(identity(entry)))) return undefined;
  const taken = new Set(entries.map(slot));
  return { ...index, manifests: [...present.filter((entry) => !taken.has(slot(entry))), ...entries] };
}

/** Adds entries to a layout, which is made if need be. Only the blobs that it lacks are copied. */
export async function stageLayout(
  blobs: Blobs,
  folder: string,
  entries: readonly Descriptor[],
  signal?: AbortSignal,
): Promise<Staged> {
  const content = await contentOf(blobs, entries);
  const existing = new Blobs(folder, () => folder);
  const missing = [...content.blobs, ...content.manifests].filter((blob) => !existing.has(blob));
  // Read now, so that a broken index fails before any other output is in place.
  const index = await updatedIndex(folder, entries);
  if (missing.length === 0 && !index) return { commit() {}, discard() {} };

  const write = async (staged: string): Promise<void> => {
    mkdirSync(join(staged, 'blobs', 'sha256'), { recursive: true });
    for (const blob of missing) {
      await pipeline(blobs.read(blob), createWriteStream(join(staged, blobPath(blob.digest))), { signal });
    }
    writeFileSync(join(staged, 'oci-layout'), LAYOUT_MARKER);
    writeFileSync(join(staged, 'index.json'), JSON.stringify(indexOf(entries)));
  };

  const commit = async (staged: string): Promise<void> => {
    try {
      if (!existsSync(folder)) return moveTo(staged, folder);
    } catch (error) {
      if (!hasCode(error, 'ENOTEMPTY', 'EEXIST')) throw error; // Otherwise another build has just made it.
    }
    const marker = join(folder, 'oci-layout');
    if (!existsSync(marker)) writeFileSync(marker, LAYOUT_MARKER);
    const release = await lockFile(marker, 'exclusive', signal);
    try {
      for (const { digest } of missing) moveTo(join(staged, blobPath(digest)), join(folder, blobPath(digest)));
      const latest = await updatedIndex(folder, entries);
      if (!latest) return;
      writeFileSync(join(staged, 'index.json'), JSON.stringify(latest));
      renameSync(join(staged, 'index.json'), join(folder, 'index.json'));
    } finally {
      release();
    }
  };
  return stage(folder, write, commit);
}
