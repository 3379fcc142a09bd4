import type { CommonOptions } from '../build/options.ts';
import { connectDocker } from '../engine/docker/connect.ts';
import { startExec } from '../engine/docker/exec.ts';
import type { Process } from '../engine/engine.ts';
import { FailedError } from '../errors.ts';
import { deployedContainers, findNode } from './cluster/owned.ts';

export interface NodeCommandOptions extends CommonOptions {
  /** Gives the command bake's own terminal. */
  readonly terminal?: boolean | undefined;
}

/** Starts a command on a node, named by its name or minion id. */
export async function execOnNode(
  scenario: string,
  node: string,
  args: readonly string[],
  { terminal, signal }: NodeCommandOptions = {},
): Promise<Process> {
  const docker = await connectDocker();
  const { handle, name, state } = findNode(await deployedContainers(docker, scenario), node);
  if (state !== 'running') {
    throw new FailedError(`${name} is not running (its container is ${state})`, { hint: 'Deploy again to start it.' });
  }
  const env = terminal ? { TERM: process.env.TERM ?? 'xterm' } : undefined;
  return startExec(docker.getContainer(handle), { args, env, terminal }, signal);
}
