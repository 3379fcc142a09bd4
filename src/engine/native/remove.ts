import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { findProgram } from '../programs.ts';

/** Node's own rm takes several times as long on a large tree, and holds all of it in memory. */
export async function removeTree(folder: string): Promise<void> {
  await promisify(execFile)(findProgram('rm'), ['-rf', '--one-file-system', '--', folder]);
}
