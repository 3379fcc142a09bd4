import { chmodSync, copyFileSync, mkdirSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { UsageError, hasCode } from '../errors.ts';
import { labelOf } from './source.ts';

interface FormulaFile {
  readonly path: string;
  readonly mode: number;
  readonly folder: boolean;
}

/** What Salt's file server would see: links are followed, and dangling ones and .git left out. Parents come first. */
export function listFiles(root: string, under = '', ancestors: readonly string[] = []): FormulaFile[] {
  const real = realpathSync(join(root, under));
  if (ancestors.includes(real)) throw linkCycle(join(root, under));
  const names = readdirSync(real).filter((name) => name !== '.git');
  return names.sort().flatMap((name) => {
    const path = join(under, name);
    let stats;
    try {
      stats = statSync(join(root, path), { throwIfNoEntry: false });
    } catch (error) {
      throw hasCode(error, 'ELOOP') ? linkCycle(join(root, path)) : error;
    }
    if (!stats?.isFile() && !stats?.isDirectory()) return [];
    const file = { path, mode: stats.mode & 0o777, folder: stats.isDirectory() };
    return file.folder ? [file, ...listFiles(root, path, [...ancestors, real])] : [file];
  });
}

/** The copy holds no link, so that no patch can reach the original through one. */
export function copyFiles(from: string, to: string): void {
  for (const { path, mode, folder } of listFiles(from)) {
    if (folder) {
      mkdirSync(join(to, path));
    } else {
      copyFileSync(join(from, path), join(to, path));
      chmodSync(join(to, path), mode);
    }
  }
}

function linkCycle(path: string): UsageError {
  return new UsageError(`${labelOf(path)} is a cycle of symbolic links`, { hint: 'Remove the link.' });
}
