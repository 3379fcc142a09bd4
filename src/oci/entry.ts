/** One file's place in a tree, or in a set of changes to a tree. */
export interface Entry {
  /**
   * Relative to the root, with no `./` and no trailing slash. Paths and link targets are bytes, kept
   * as latin1 strings, because a Linux file name need not be UTF-8.
   */
  readonly path: string;
  /** A whiteout says that the path, and all below it, was deleted. */
  readonly type: 'file' | 'directory' | 'symlink' | 'hardlink' | 'fifo' | 'character' | 'block' | 'whiteout';
  /** Permission bits, with setuid, setgid and sticky. */
  readonly mode: number;
  readonly uid: number;
  readonly gid: number;
  /** Whole seconds. */
  readonly mtime: number;
  readonly size: number;
  /** A symlink's target, or the earlier path that a hard link shares its file with. */
  readonly link?: string;
  readonly device?: readonly [major: number, minor: number];
  readonly xattrs?: Readonly<Record<string, Buffer>>;
  /** A directory that hides all that the layers below hold in it. */
  readonly opaque?: boolean;
}

/**
 * An entry whose content is on this machine. It is never a `hardlink`: files that share their content
 * have the same `inode`, so that any subset of a list can be packed.
 */
export interface Change extends Entry {
  /** Where a file's `size` bytes are. `file` is latin1, like `path`. */
  readonly content?: { readonly file: string; readonly offset: number };
  /** Set on a file with several names. */
  readonly inode?: string;
  /** The sealed snapshot that holds it. The same snapshot and path always mean the same content. */
  readonly snapshot?: string;
}

export function toBytePath(text: string): string {
  return Buffer.from(text).toString('latin1');
}

export function fromBytePath(path: string): string {
  return Buffer.from(path, 'latin1').toString();
}
