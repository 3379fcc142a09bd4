import { createHash } from 'node:crypto';
import { setImmediate as breathe } from 'node:timers/promises';
import { readContent } from '../oci/changes.ts';
import type { Change } from '../oci/entry.ts';

/** Bytes hashed between two turns of the event loop. */
const SLICE = 32 << 20;

/**
 * A hash that is the same for changes that differ only in when the step made them. `started` is the
 * step's start, in seconds: a time outside the step was set on purpose, and counts.
 */
export async function fingerprint(changes: readonly Change[], started: number, signal: AbortSignal): Promise<string> {
  const hash = createHash('sha256');
  const now = Date.now() / 1000 + 1;
  const firstNames = new Map<string, string>();
  let sinceBreath = 0;
  for (const change of changes) {
    const { path, type, mode, uid, gid, mtime, size, link, device, xattrs, opaque, inode, snapshot } = change;
    if (inode && !firstNames.has(inode)) firstNames.set(inode, path);
    const time = type === 'directory' || snapshot || (mtime >= started && mtime <= now) ? 0 : mtime;
    const origin = type === 'directory' ? undefined : snapshot;
    hash.update(JSON.stringify([path, type, mode, uid, gid, time, size, link, device, xattrs, opaque, origin]));
    hash.update(JSON.stringify([inode && firstNames.get(inode)]));
    for (const piece of snapshot ? [] : readContent(change)) {
      hash.update(piece);
      sinceBreath += piece.length + 4096;
      if (sinceBreath < SLICE) continue;
      sinceBreath = 0;
      await breathe(undefined, { signal });
    }
  }
  return hash.digest('hex');
}
