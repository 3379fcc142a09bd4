import { createHash } from 'node:crypto';
import { setImmediate as breathe } from 'node:timers/promises';
import { CHUNK_SIZE } from '../oci/blocks.ts';
import { readContent } from '../oci/changes.ts';
import type { Change } from '../oci/entry.ts';
import type { StepClock } from './step-clock.ts';

/** Bytes hashed between two turns of the event loop. */
const SLICE = 32 << 20;
const COST_OF_A_READ = 4096;

const contentHashes = new WeakMap<object, string>();
const scratch = Buffer.allocUnsafe(CHUNK_SIZE);
let sinceBreath = 0;

/** Each file is read once, however many keys it enters. */
export async function contentHash(change: Change, signal: AbortSignal): Promise<string> {
  if (!change.content) return '';
  const known = contentHashes.get(change.content);
  if (known) return known;
  const hash = createHash('sha256');
  for (const piece of readContent(change, scratch)) {
    hash.update(piece);
    sinceBreath += piece.length + COST_OF_A_READ;
    if (sinceBreath < SLICE) continue;
    sinceBreath = 0;
    await breathe(undefined, { signal });
  }
  const digest = hash.digest('base64');
  contentHashes.set(change.content, digest);
  return digest;
}

/** A hash that is the same for changes that differ only in when the step made them. */
export async function fingerprint(changes: readonly Change[], clock: StepClock, signal: AbortSignal): Promise<string> {
  const hash = createHash('sha256');
  const firstNames = new Map<string, string>();
  for (const change of changes) {
    const { path, type, mode, uid, gid, mtime, size, link, device, xattrs, opaque, inode, snapshot } = change;
    if (inode && !firstNames.has(inode)) firstNames.set(inode, path);
    const time = type === 'directory' || snapshot || clock.isIncidental(mtime) ? 0 : mtime;
    const content = type === 'directory' ? '' : (snapshot ?? (await contentHash(change, signal)));
    const firstName = inode && firstNames.get(inode);
    hash.update(
      JSON.stringify([path, type, mode, uid, gid, time, size, link, device, xattrs, opaque, content, firstName]),
    );
  }
  return hash.digest('hex');
}
