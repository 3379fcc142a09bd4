import {
  constants,
  copyFileSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import { isAbsolute, join, normalize } from 'node:path';
import { UsageError, hasCode, messageOf } from '../errors.ts';

/** A folder that Salt reads, less the top-level names that another hides. */
export interface SourceRoot {
  readonly folder: string;
  readonly hidden?: ReadonlySet<string>;
}

export interface SourceEntry {
  readonly path: string;
  readonly kind: 'file' | 'folder' | 'broken';
  /** A link that stays inside the root is a link to Salt too. Any other stands for what it points at. */
  readonly link?: string | undefined;
  /** Reached through such a link. */
  readonly alias: boolean;
}

/** `postgres` for both postgres/init.sls and postgres.sls. */
export function topLevelName(path: string): string {
  return path.replace(/(\.sls$|\/.*)/s, '');
}

export function shows({ hidden }: SourceRoot, path: string): boolean {
  return !hidden?.has(topLevelName(path)) && !path.split('/').includes('.git');
}

/** The entries whose path starts with `prefix`, in order, following links as Salt does. */
export function* walk(root: SourceRoot, prefix = ''): Generator<SourceEntry> {
  function* below(folder: string, ancestors: readonly string[], alias: boolean, base: string): Generator<SourceEntry> {
    const real = realpathSync.native(join(root.folder, folder));
    if (ancestors.includes(real)) throw cycleAt(join(root.folder, folder));
    for (const entry of readdirSync(real, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const path = folder ? `${folder}/${entry.name}` : entry.name;
      if (!shows(root, path) || !(path.startsWith(prefix) || prefix.startsWith(`${path}/`))) continue;
      const target = entry.isSymbolicLink() ? readlinkSync(join(real, entry.name)) : undefined;
      const status = target ? statOf(join(real, entry.name)) : entry;
      const kind = status?.isDirectory() ? 'folder' : status?.isFile() ? 'file' : 'broken';
      if (kind === 'broken' && !target) continue;
      const inside =
        target &&
        !isAbsolute(target) &&
        !normalize(join(folder.slice(base.length), target).replace(/^\//, '')).startsWith('..');
      const link = inside ? target : undefined;
      if (kind === 'broken' && !link) continue;
      if (path.startsWith(prefix)) yield { path, kind, link, alias };
      if (kind === 'folder')
        yield* below(path, [...ancestors, real], alias || Boolean(link), target && !link ? `${path}/` : base);
    }
  }
  try {
    yield* below('', [], false, '');
  } catch (cause) {
    throw hasCode(cause, 'EACCES', 'ENOENT') ? unreadable(cause) : cause;
  }
}

/** A copy that no edit can change under a running step. */
export function copyRoot(root: SourceRoot, to: string): void {
  mkdirSync(to, { recursive: true });
  for (const { path, kind, link, alias } of walk(root)) {
    if (alias) continue;
    try {
      if (link) symlinkSync(link, join(to, path));
      else if (kind === 'folder') mkdirSync(join(to, path));
      else copyFileSync(join(root.folder, path), join(to, path), constants.COPYFILE_FICLONE);
    } catch (cause) {
      throw hasCode(cause, 'EACCES', 'ENOENT') ? unreadable(cause) : cause;
    }
  }
}

export function statOf(path: string): ReturnType<typeof statSync> {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (hasCode(error, 'ELOOP')) throw cycleAt(path);
    if (hasCode(error, 'ENOTDIR', 'ENAMETOOLONG')) return undefined;
    throw error;
  }
}

function cycleAt(path: string): UsageError {
  return new UsageError(`${path}: symbolic links form a cycle here`, {
    hint: 'Remove the link, or point it elsewhere.',
  });
}

function unreadable(cause: unknown): UsageError {
  return new UsageError(`a source cannot be read: ${messageOf(cause)}`, {
    hint: 'Make it readable, give it a UTF-8 name, or move it out of the tree.',
    cause,
  });
}
