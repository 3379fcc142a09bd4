import { randomUUID } from 'node:crypto';
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { digestOf } from '../../oci/digest.ts';
import { toBytePath, type Change } from '../../oci/entry.ts';
import { decodeXattrs, encodeXattrs } from '../../oci/xattr-text.ts';
import type { Storage } from './layers.ts';
import { scan } from './scan.ts';
import type { Snapshot } from './snapshots.ts';

/** A folder that was once an upper directory. */
export interface Lower {
  readonly files: string;
  readonly changes: () => Change[];
}

/** One that is kept in the store, with a list of its changes that saves scanning it again. */
export interface Sealed extends Lower {
  readonly id: string;
}

type Listed = Omit<Change, 'xattrs' | 'content'> & { readonly base64Xattrs?: Record<string, string> };

const LISTING = 'changes.json';

export async function seal({ store, snapshots, xattrs }: Storage, upper: string): Promise<Sealed> {
  const changes = await scan(upper, xattrs);
  const listing = JSON.stringify(
    changes.map(({ xattrs: own, ...change }) => ({
      ...change,
      content: undefined,
      base64Xattrs: own && encodeXattrs(own, 'base64'),
    })),
  );
  const staged = store.temporaryFolder();
  writeFileSync(join(staged, LISTING), listing);
  renameSync(upper, join(staged, 'files'));
  const size = changes.reduce((sum, change) => sum + change.size, 0);
  return sealed(await snapshots.add(randomUUID(), staged, { listing: digestOf(listing) }, size), listing);
}

/** None, if it is gone or damaged. */
export async function findSealed({ snapshots }: Storage, id: string): Promise<Sealed | undefined> {
  const snapshot = /^[\w-]+$/.test(id) ? snapshots.find(id) : undefined;
  if (!snapshot || !(await snapshots.intact(snapshot))) return undefined;
  try {
    const listing = readFileSync(join(snapshot.folder, LISTING), 'utf8');
    return digestOf(listing) === snapshot.listing ? sealed(snapshot, listing) : undefined;
  } catch {
    return undefined;
  }
}

function sealed(snapshot: Snapshot, listing: string): Sealed {
  const root = toBytePath(snapshot.files);
  const toChange = ({ base64Xattrs, ...change }: Listed): Change => ({
    ...change,
    snapshot: snapshot.id,
    ...(change.type === 'file' && { content: { file: `${root}/${change.path}`, offset: 0 } }),
    ...(change.inode !== undefined && { inode: `${snapshot.id}:${change.inode}` }),
    ...(base64Xattrs && { xattrs: decodeXattrs(base64Xattrs, 'base64') }),
  });
  let changes: Change[] | undefined;
  const { id, files } = snapshot;
  return { id, files, changes: () => (changes ??= (JSON.parse(listing) as Listed[]).map(toChange)) };
}
