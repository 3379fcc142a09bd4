import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { BakeError, MachineError, messageOf } from '../errors.ts';
import { tryLockFile } from '../store/lock.ts';

export const STAGING_PREFIX = '.bake-partial-';

/** Output that is written but not yet in its place, so that several outputs appear together or not at all. */
export interface Staged {
  commit(): Promise<void> | void;
  /** Removes what is left. Call it after `commit` too. */
  discard(): void;
}

function nearestFolder(path: string): string {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() ? path : nearestFolder(dirname(path));
}

/** Removes the staging folders of killed processes, whose locks are free. */
function sweep(parent: string): void {
  for (const name of readdirSync(parent).filter((name) => name.startsWith(STAGING_PREFIX))) {
    const lock = join(parent, name, 'lock');
    try {
      const release = existsSync(lock) && tryLockFile(lock);
      if (!release) continue;
      release();
      rmSync(join(parent, name), { recursive: true, force: true });
    } catch {
      // Another user's, or another process swept it first.
    }
  }
}

/** Lets `write` make a file or folder at a hidden path, from which `commit` can rename it to `target`. */
export async function stage(
  target: string,
  write: (path: string) => Promise<void>,
  commit: (path: string) => Promise<void> | void = (path) => moveTo(path, target),
): Promise<Staged> {
  const parent = nearestFolder(target);
  sweep(parent);
  const folder = mkdtempSync(join(parent, STAGING_PREFIX));
  // Locked before it has the name that a sweep looks for.
  const release = tryLockFile(join(folder, 'new'));
  renameSync(join(folder, 'new'), join(folder, 'lock'));
  const discard = (): void => {
    rmSync(folder, { recursive: true, force: true });
    release?.();
  };
  const path = join(folder, 'output');
  try {
    await write(path);
  } catch (error) {
    discard();
    throw error;
  }
  return { commit: () => commit(path), discard };
}

/** For an output that waits for no other. */
export async function commitAlone(staged: Staged): Promise<void> {
  try {
    await staged.commit();
  } finally {
    staged.discard();
  }
}

/** Turns a full disk or a forbidden folder into an error that names the output. */
export async function writing<T>(path: string, job: () => Promise<T>): Promise<T> {
  try {
    return await job();
  } catch (cause) {
    if (cause instanceof BakeError || !(cause as NodeJS.ErrnoException).syscall) throw cause;
    const hint = 'Check that the folder is writable and its disk has room.';
    throw new MachineError(`cannot write ${path}: ${messageOf(cause)}`, { hint, cause });
  }
}

export function moveTo(path: string, target: string): void {
  mkdirSync(dirname(target), { recursive: true });
  renameSync(path, target);
}
