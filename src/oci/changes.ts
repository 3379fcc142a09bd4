import { closeSync, constants, openSync, readSync } from 'node:fs';
import { MachineError } from '../errors.ts';
import { CHUNK_SIZE } from './blocks.ts';
import { fromBytePath, type Change, type Entry } from './entry.ts';
import { childOf, nameOf, parentOf } from './tar/path.ts';

/** The order of a list of changes: by bytes, which puts a directory before all that it holds. */
export function byPath(a: Pick<Entry, 'path'>, b: Pick<Entry, 'path'>): number {
  return a.path < b.path ? -1 : Number(a.path > b.path);
}

/** A file's content, in pieces of at most a megabyte. Anything else has none. With `scratch`, each piece overwrites the last. */
export function* readContent(
  { content, size, path }: Pick<Change, 'content' | 'size' | 'path'>,
  scratch?: Buffer,
): Generator<Buffer> {
  if (!content || size === 0) return;
  const fd = openSync(Buffer.from(content.file, 'latin1'), constants.O_RDONLY | constants.O_NOFOLLOW);
  try {
    for (let done = 0; done < size;) {
      const piece = scratch?.subarray(0, size - done) ?? Buffer.allocUnsafe(Math.min(CHUNK_SIZE, size - done));
      const count = readSync(fd, piece, 0, piece.length, content.offset + done);
      if (count === 0) throw new MachineError(`/${fromBytePath(path)} shrank while it was being read`);
      done += count;
      yield piece.subarray(0, count);
    }
  } finally {
    closeSync(fd);
  }
}

/**
 * Successive sets of changes, oldest first and each with its parent directories, as one sorted set.
 *
 * `imageNames` lists a folder of the image below them, and gives nothing for a path that is no folder there.
 * With it, the result has a whiteout for exactly what the image loses and no opaque directory, so that it
 * can be split into layers in any way.
 */
export function squash(
  sets: readonly (readonly Change[])[],
  imageNames?: (folder: string) => Iterable<string>,
): Change[] {
  const merged = new Map<string, Change>();
  // Paths below which nothing older shows.
  const closed = new Set<string>();
  for (const set of sets.toReversed()) {
    const visible = set.filter(({ path }) => !within(closed, parentOf(path)));
    for (const change of visible) {
      const newer = merged.get(change.path);
      const closes = change.type !== 'directory' || change.opaque;
      if (!newer) merged.set(change.path, change);
      else if (closes && newer.type === 'directory') merged.set(change.path, { ...newer, opaque: true });
      if (closes) closed.add(change.path);
    }
  }
  return (imageNames ? withExactWhiteouts(merged, closed, imageNames) : [...merged.values()]).sort(byPath);
}

function withExactWhiteouts(
  merged: ReadonlyMap<string, Change>,
  closed: ReadonlySet<string>,
  imageNames: (folder: string) => Iterable<string>,
): Change[] {
  const listings = new Map<string, Set<string>>();
  const namesIn = (folder: string): Set<string> => {
    const names = listings.get(folder) ?? new Set(imageNames(folder));
    listings.set(folder, names);
    return names;
  };
  return [...merged.values()].flatMap((change): Change[] => {
    const { opaque, ...plain } = change;
    if (change.type === 'whiteout') return namesIn(parentOf(change.path)).has(nameOf(change.path)) ? [change] : [];
    if (change.type !== 'directory' || !(opaque || within(closed, change.path))) return [change];
    const lost = [...namesIn(change.path)].map((name) => childOf(change.path, name)).filter((at) => !merged.has(at));
    return [plain, ...lost.map(whiteout)];
  });
}

export function whiteout(path: string): Change {
  return { path, type: 'whiteout', mode: 0, uid: 0, gid: 0, mtime: 0, size: 0 };
}

/** Whether the path, or a folder above it, is in the set. */
export function within(paths: ReadonlySet<string>, path: string): boolean {
  for (let at = path; at; at = parentOf(at)) if (paths.has(at)) return true;
  return false;
}
