import type { Command } from 'commander';
import { needsNamespace } from '../rootless/needed.ts';

/** These start no native container, and touch no file of one. */
const UNPRIVILEGED = ['images', 'init', 'schema', 'completion', 'complete', 'status', 'exec', 'logs', 'destroy'];

/** For a user who is not root, moves the command into a user namespace before it does anything. */
export function addRootless(program: Command): void {
  program.hook('preAction', async (_, action) => {
    if (UNPRIVILEGED.includes(action.name()) || !needsNamespace(action.opts().engine)) return;
    const status = await (await import('../rootless/command.ts')).rerunInNamespace();
    if (status !== undefined) process.exit(status);
  });
}
