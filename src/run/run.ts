import type { Readable, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { buildRecipes } from '../build/build.ts';
import type { BuildOptions } from '../build/options.ts';
import { withSession } from '../build/session.ts';
import type { Sandbox } from '../engine/engine.ts';
import { UsageError } from '../errors.ts';
import { parsePort, parseVariables, parseVolume } from './arguments.ts';
import { forwardSignals } from './signals.ts';
import { startImage, type StartOptions } from './start.ts';

export interface RunOptions
  extends BuildOptions, Pick<StartOptions, 'command' | 'entrypoint' | 'user' | 'workdir' | 'hostname' | 'terminal'> {
  /** `NAME=VALUE`, or `NAME` for this process's value. */
  readonly env?: readonly string[] | undefined;
  /** `[ADDRESS:][HOST_PORT:]PORT[/udp]` */
  readonly ports?: readonly string[] | undefined;
  /** `HOST_PATH:PATH[:ro]` */
  readonly volumes?: readonly string[] | undefined;
  /** Passes this process's input to the container. */
  readonly interactive?: boolean | undefined;
  /** Passes this process's signals to the container, while it runs, in place of their other listeners. */
  readonly forwardSignals?: boolean | undefined;
}

/** Builds a recipe if need be, and runs its image on this process's output streams. Gives the exit status. */
export async function runImage(name: string, options: RunOptions = {}): Promise<number> {
  const start: StartOptions = {
    ...options,
    env: parseVariables(options.env ?? [], process.env),
    ports: options.ports?.map(parsePort),
    mounts: options.volumes?.map(parseVolume),
  };
  checkOptions(options);
  return withSession(options, async (session) => {
    const [built] = await buildRecipes(session, [name]);
    if (!built) throw new UsageError('there is no platform to run the image on');
    const sandbox = await startImage(await session.engine(), built.image, start, session.signal);
    const stopForwarding = options.forwardSignals ? forwardSignals(sandbox, built.image.config.StopSignal) : undefined;
    try {
      if (options.interactive && !options.terminal) process.stdin.pipe(sandbox.stdin);
      else sandbox.stdin.end();
      await Promise.all([show(sandbox.stdout, process.stdout, sandbox), show(sandbox.stderr, process.stderr, sandbox)]);
      const status = await sandbox.exited;
      session.signal.throwIfAborted();
      return status;
    } finally {
      if (options.interactive && !options.terminal) process.stdin.unpipe(sandbox.stdin);
      await sandbox.close().finally(stopForwarding);
    }
  });
}

function checkOptions({ ports = [], network = 'private', terminal, workdir, platforms = [] }: RunOptions): void {
  if (ports.length > 0 && network !== 'private') {
    throw new UsageError(`-p cannot be used with --network ${network}`, { hint: 'Leave out one of them.' });
  }
  if (terminal && !process.stdin.isTTY) throw new UsageError('-t needs a terminal', { hint: 'Leave out -t.' });
  if (workdir && !workdir.startsWith('/')) {
    throw new UsageError(`-w ${JSON.stringify(workdir)} is not an absolute path`, { hint: 'Start it with a slash.' });
  }
  if (platforms.length > 1) throw new UsageError('a container has one platform', { hint: 'Name only one.' });
}

/** If the reader goes away, as `head` does, the container is told in the usual way. */
async function show(output: Readable, target: Writable, sandbox: Sandbox): Promise<void> {
  const broken = (): void => {
    output.unpipe(target).resume();
    sandbox.kill('SIGPIPE').catch(() => undefined);
  };
  target.on('error', broken);
  output.pipe(target, { end: false });
  await finished(output).finally(() => target.off('error', broken));
}
