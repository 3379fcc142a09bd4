import { readFileSync } from 'node:fs';
import { exitStatus } from '../engine/native/process.ts';
import { startInNamespace } from './namespace.ts';

/** Runs this very command again in a user namespace, and gives its exit status. Nothing, if there can be none. */
export async function rerunInNamespace(): Promise<number | undefined> {
  const child = await startInNamespace([...process.execArgv, ...process.argv.slice(1)], { ipc: false });
  if (!child) return undefined;
  for (const signal of ['SIGTERM', 'SIGHUP', 'SIGUSR1', 'SIGUSR2'] as const)
    process.on(signal, () => child.kill(signal));
  // A terminal sends these to the child too.
  for (const signal of ['SIGINT', 'SIGQUIT'] as const) process.on(signal, () => inForeground() || child.kill(signal));
  return exitStatus(child);
}

function inForeground(): boolean {
  const stat = readFileSync('/proc/self/stat', 'utf8');
  const [, , group, , , foregroundGroup] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return group === foregroundGroup;
}
