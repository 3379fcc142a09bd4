import { lstatSync, readdirSync, type Stats } from 'node:fs';
import { posix } from 'node:path';
import { readContent } from '../../oci/changes.ts';
import type { Change } from '../../oci/entry.ts';
import { childOf, parentOf } from '../../oci/tar/path.ts';
import { describe, fileAt, isWhiteout } from './scan.ts';
import type { Xattrs } from './xattrs.ts';

/** As many as Linux follows. */
export const MOST_SYMLINKS = 40;

/** What an overlay of some folders would show, with nothing mounted. It never leaves those folders. */
export class Stack {
  private readonly holders = new Map<string, readonly string[]>();

  /** `roots` is lowest first. */
  constructor(
    roots: readonly string[],
    private readonly xattrs: Xattrs,
  ) {
    this.holders.set('', roots.toReversed());
  }

  /** It follows no symlink, not even among the parents. */
  find(path: string): Change | undefined {
    const root = this.topHolder(path);
    return root === undefined ? undefined : describe(root, path, this.xattrs);
  }

  names(folder: string): string[] {
    const names = new Set(this.holdersOf(folder).flatMap((root) => readdirSync(fileAt(root, folder), 'latin1')));
    return [...names].filter((name) => this.topHolder(childOf(folder, name)) !== undefined);
  }

  /** A small file's text, or none. The file itself may be a symlink. */
  readText(path: string, limit: number): string {
    let found = this.find(path);
    for (let hops = 0; found?.link !== undefined && hops < MOST_SYMLINKS; hops++) {
      found = this.find(posix.resolve('/', parentOf(found.path), found.link).slice(1));
    }
    return found ? Buffer.concat([...readContent({ ...found, size: Math.min(found.size, limit) })]).toString() : '';
  }

  private topHolder(path: string): string | undefined {
    for (const root of this.holdersOf(parentOf(path))) {
      const stats = statAt(root, path);
      if (stats) return isWhiteout(stats) ? undefined : root;
    }
    return undefined;
  }

  /** The roots whose copies of a folder are merged, highest first. */
  private holdersOf(folder: string): readonly string[] {
    const known = this.holders.get(folder);
    if (known) return known;
    const holders: string[] = [];
    for (const root of this.holdersOf(parentOf(folder))) {
      const stats = statAt(root, folder);
      if (!stats) continue;
      if (!stats.isDirectory()) break;
      holders.push(root);
      if (this.xattrs.read(fileAt(root, folder), true).opaque) break;
    }
    this.holders.set(folder, holders);
    return holders;
  }
}

function statAt(root: string, path: string): Stats | undefined {
  return lstatSync(fileAt(root, path), { throwIfNoEntry: false });
}
