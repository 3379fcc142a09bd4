import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { findProgram } from '../programs.ts';

/**
 * A hash of the names, sizes and change times in a tree. No program can alter a file and keep its change
 * time. find walks several times faster than Node does, and on another core.
 */
export async function treeStamp(root: string): Promise<string | undefined> {
  const find = spawn(findProgram('find'), [root, '-mindepth', '1', '-printf', '%f/%s/%C@/'], {
    stdio: ['ignore', 'pipe', 'ignore'],
    env: { TZ: 'UTC0' },
  });
  const hash = createHash('sha256');
  find.stdout.on('data', (chunk: Buffer) => hash.update(chunk));
  await once(find, 'close');
  return find.exitCode === 0 ? hash.digest('hex') : undefined;
}
