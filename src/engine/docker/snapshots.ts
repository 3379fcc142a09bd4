// A snapshot is a folder of the store with an index and one file of contents, so it needs no Linux filesystem.
import { createHash, randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream, readFileSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { statSync, utimesSync, writeFileSync } from 'node:fs';
import { uptime } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { hasCode } from '../../errors.ts';
import { Blocks, CHUNK_SIZE } from '../../oci/blocks.ts';
import { readContent } from '../../oci/changes.ts';
import { digestOf, finishDigest, type Digest } from '../../oci/digest.ts';
import { toBytePath, type Change } from '../../oci/entry.ts';
import type { Store } from '../../store/store.ts';
import { fromPlain, toPlain, type PlainChange } from './plain-change.ts';

/** Names the engine and the format's version. */
const PREFIX = 'docker1-';
const SNAPSHOT_ID = new RegExp(`^${PREFIX}[0-9a-f-]{36}$`);

interface Index {
  readonly contents: Digest;
  /** While the contents' file has this stamp, it need not be hashed. */
  readonly stamp?: string | undefined;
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
  yield* blocks.end();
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
  const plain = changes.map(toPlain);
  writeIndex(store, name, staged, {
    contents: finishDigest(hash),
    stamp: stampOf(join(staged, 'contents')),
    changes: plain,
  } satisfies Index);
  return located(store, name, plain);
}

/** Undefined if it is gone, damaged or another engine's. */
export async function readSnapshot(store: Store, id: string): Promise<Snapshot | undefined> {
  const name = id.slice(PREFIX.length);
  const index = SNAPSHOT_ID.test(id) && readIndex<Index>(store, name);
  const isWhole = index && (await isIntact(join(folderOf(store, name), 'contents'), index));
  return isWhole ? located(store, name, index.changes) : undefined;
}

export function storedSnapshots(store: Store): string[] {
  return readdirSync(store.folder('snapshots')).filter((id) => SNAPSHOT_ID.test(id));
}

/** No program can alter a file and keep its change time. A crash can, so a file from before the last boot has none. */
function stampOf(file: string): string | undefined {
  const { size, ino, ctimeMs } = statSync(file);
  return ctimeMs > Date.now() - 1000 * uptime() ? `${ino} ${size} ${ctimeMs}` : undefined;
}

async function isIntact(file: string, { contents, stamp }: Index): Promise<boolean> {
  try {
    if (stamp && stamp === stampOf(file)) return true;
    const hash = createHash('sha256');
    for await (const chunk of createReadStream(file, { highWaterMark: CHUNK_SIZE })) hash.update(chunk as Buffer);
    return finishDigest(hash) === contents;
  } catch (error) {
    if (hasCode(error, 'ENOENT')) return false;
    throw error;
  }
}
