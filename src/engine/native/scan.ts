import { lstatSync, readdirSync, readlinkSync, type Stats } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { byPath, whiteout } from '../../oci/changes.ts';
import { toBytePath, type Change } from '../../oci/entry.ts';
import { childOf } from '../../oci/tar/path.ts';
import type { Xattrs } from './xattrs.ts';

const FILES_PER_TURN = 1000;

/** Where an entry's path is on this machine, under a folder. */
export function fileAt(root: string, path: string): Buffer {
  return Buffer.from(`${toBytePath(root)}/${path}`, 'latin1');
}

export function isWhiteout(stats: Stats): boolean {
  return stats.isCharacterDevice() && stats.rdev === 0;
}

/** The changes that an overlay's upper directory stands for, sorted by path. */
export async function scan(root: string, xattrs: Xattrs): Promise<Change[]> {
  const changes: Change[] = [];
  const folders = [''];
  for (let folder = folders.pop(); folder !== undefined; folder = folders.pop()) {
    for (const name of readdirSync(fileAt(root, folder), 'latin1')) {
      const change = describe(root, childOf(folder, name), xattrs);
      if (change.type === 'directory') folders.push(change.path);
      if (changes.push(change) % FILES_PER_TURN === 0) await nextTurn();
    }
  }
  return changes.sort(byPath);
}

export function describe(root: string, path: string, xattrs: Xattrs): Change {
  const file = fileAt(root, path);
  const stats = lstatSync(file);
  // A layer cannot hold a socket, so all that one can mean is that what was there is gone.
  if (isWhiteout(stats) || stats.isSocket()) return whiteout(path);
  const common = {
    path,
    mode: stats.mode & 0o7777,
    uid: stats.uid,
    gid: stats.gid,
    mtime: Math.floor(stats.mtimeMs / 1000),
    size: 0,
    ...(stats.nlink > 1 && !stats.isDirectory() && { inode: String(lstatSync(file, { bigint: true }).ino) }),
    ...xattrs.read(file, stats.isDirectory()),
  };
  if (stats.isFile()) {
    return { ...common, type: 'file', size: stats.size, content: { file: file.toString('latin1'), offset: 0 } };
  }
  if (stats.isDirectory()) return { ...common, type: 'directory' };
  if (stats.isSymbolicLink()) return { ...common, type: 'symlink', link: readlinkSync(file, 'latin1') };
  if (stats.isFIFO()) return { ...common, type: 'fifo' };
  const device = [(stats.rdev >>> 8) & 0xfff, (stats.rdev & 0xff) | ((stats.rdev >>> 12) & 0xfff00)] as const;
  return { ...common, type: stats.isBlockDevice() ? 'block' : 'character', device };
}
