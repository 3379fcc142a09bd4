// A snapshot is a folder of the store with an index and one file of contents, so it needs no Linux filesystem.
import { createHash, randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream, readFileSync, renameSync, rmSync } from 'node:fs';
import { utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { hasCode } from '../../errors.ts';
import { Blocks } from '../../oci/blocks.ts';
import { readContent } from '../../oci/changes.ts';
import { digestOf, finishDigest, type Digest } from '../../oci/digest.ts';
import { toBytePath, type Change } from '../../oci/entry.ts';
import type { Store } from '../../store/store.ts';
import { fromPlain, toPlain, type PlainChange } from './spool.ts';

/** Names the engine and the format's version. */
const PREFIX = 'docker1-';

interface Index {
  readonly contents: Digest;
  /** Each file's bytes follow the previous file's, and a file with several names is stored once. */
  readonly changes: readonly PlainChange[];
}

export interface Snapshot {
  readonly id: string;
  readonly changes: readonly Change[];
}

const folderOf = (store: Store, name: string): string => join(store.folder('snapshots'), PREFIX + name);

/** Nothing is synced: what a crash damages fails its digest, reads as missing, and is made again. */
export function readIndex<T>(store: Store, name: string): T | undefined {
  const folder = folderOf(store, name);
  try {
    const [digest, json = ''] = readFileSync(join(folder, 'index'), 'utf8').split('\n');
    if (digest === digestOf(json)) {
      utimesSync(folder, new Date(), new Date());
      return JSON.parse(json) as T;
    }
    rmSync(folder, { recursive: true, force: true });
  } catch (error) {
    if (!hasCode(error, 'ENOENT')) throw error;
  }
  return undefined;
}

/** Adds the index to a staged folder, and moves that into place. */
export function writeIndex(store: Store, name: string, staged: string, index: unknown): void {
  const json = JSON.stringify(index);
  writeFileSync(join(staged, 'index'), `${digestOf(json)}\n${json}`);
  try {
    renameSync(staged, folderOf(store, name));
  } catch (error) {
    // Another process made the same.
    if (!hasCode(error, 'ENOTEMPTY', 'EEXIST')) throw error;
  }
}

/** Turns every later name of a file into a hard link to its first. */
export function withHardLinks(changes: readonly Change[]): Change[] {
  const firstNames = new Map<string, string>();
  return changes.map((change) => {
    if (change.inode === undefined) return change;
    const link = firstNames.get(change.inode);
    if (link === undefined) firstNames.set(change.inode, change.path);
    return link === undefined ? change : { ...change, type: 'hardlink', link, size: 0 };
  });
}

/** The changes' contents, back to back, in large chunks. */
export function* contentsOf(changes: readonly Change[]): Generator<Buffer> {
  const blocks = new Blocks();
  for (const change of changes) for (const piece of readContent(change)) yield* blocks.add(piece);
  yield blocks.take();
}

function located(store: Store, name: string, changes: readonly PlainChange[]): Snapshot {
  const id = PREFIX + name;
  const file = toBytePath(join(folderOf(store, name), 'contents'));
  const offsets = new Map<string, number>();
  let end = 0;
  const locate = (change: Change): Change => {
    if (change.type !== 'file') return { ...change, snapshot: id };
    const key = change.inode ?? change.path;
    const offset = offsets.get(key) ?? end;
    if (!offsets.has(key)) end += change.size;
    offsets.set(key, offset);
    const inode = change.inode === undefined ? {} : { inode: `${id}:${change.inode}` };
    return { ...change, ...inode, content: { file, offset }, snapshot: id };
  };
  return { id, changes: changes.map(fromPlain).map(locate) };
}

export async function writeSnapshot(store: Store, changes: readonly Change[]): Promise<Snapshot> {
  const staged = store.temporaryFolder();
  const hash = createHash('sha256');
  function* hashedContents(): Generator<Buffer> {
    for (const chunk of contentsOf(withHardLinks(changes))) {
      hash.update(chunk);
      yield chunk;
    }
  }
  await pipeline(hashedContents(), createWriteStream(join(staged, 'contents')));
  const name = randomUUID();
  const plain = changes.map((change) => toPlain({ ...change, content: undefined }));
  writeIndex(store, name, staged, { contents: finishDigest(hash), changes: plain } satisfies Index);
  return located(store, name, plain);
}

/** Undefined if it is gone, damaged or another engine's. */
export async function readSnapshot(store: Store, id: string): Promise<Snapshot | undefined> {
  const name = id.slice(PREFIX.length);
  const index = id.startsWith(PREFIX) && /^[0-9a-f-]{36}$/.test(name) && readIndex<Index>(store, name);
  if (!index) return undefined;
  const hash = createHash('sha256');
  try {
    const contents = createReadStream(join(folderOf(store, name), 'contents'), { highWaterMark: 1 << 20 });
    for await (const chunk of contents) hash.update(chunk as Buffer);
  } catch (error) {
    if (!hasCode(error, 'ENOENT')) throw error;
  }
  return finishDigest(hash) === index.contents ? located(store, name, index.changes) : undefined;
}
