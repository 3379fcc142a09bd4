import { MachineError } from '../../errors.ts';
import type { Store } from '../../store/store.ts';
import type { Engine, Sandbox, SandboxSpec } from '../engine.ts';
import { startAgentSandbox } from './agent-sandbox.ts';
import { connectDocker } from './connect.ts';
import { Cleanup, type Context } from './context.ts';
import { asking, isPodman } from './daemon.ts';
import { listAhead } from './image-files.ts';
import { newOwner, sweep } from './owner.ts';
import { startPlainSandbox } from './plain-sandbox.ts';

/** Runs sandboxes in a Docker or Podman daemon, which need share no files with this machine. */
export async function openDockerEngine(store: Store, env: NodeJS.ProcessEnv = process.env): Promise<Engine> {
  const docker = await connectDocker(env);
  const podman = await asking('give its version', () => isPodman(docker));
  const context: Context = { docker, podman, store, owner: newOwner(store), closing: new Cleanup() };
  context.closing.add(() => context.owner.release());
  await asking('list its containers and volumes', () => sweep(docker, store, context.owner));
  return {
    name: 'docker',
    start: (spec, signal) => asking('start a container', () => start(context, spec, signal), signal),
    prepare: async (changes, layer) => listAhead(store, await layer, changes),
    close: () => asking('remove a container', () => context.closing.run()),
  };
}

async function start(context: Context, spec: SandboxSpec, signal: AbortSignal): Promise<Sandbox> {
  signal.throwIfAborted();
  if (spec.hostLoopback && spec.network === 'private') {
    throw new MachineError("a container of the Docker engine cannot reach a proxy on this machine's loopback", {
      hint: 'Use --network host, or give the proxy an address that containers can reach.',
    });
  }
  const cleanup = new Cleanup();
  try {
    const sandbox = await (spec.python
      ? startAgentSandbox(context, spec, spec.python, cleanup, signal)
      : startPlainSandbox(context, spec, cleanup, signal));
    if (spec.input) sandbox.stdin.write(spec.input);
    return { ...sandbox, close: () => asking('remove a container', () => sandbox.close()) };
  } catch (error) {
    // The first failure is the one to report; what stays behind is swept later.
    await cleanup.run().catch(() => undefined);
    throw error;
  }
}
