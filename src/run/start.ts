import { randomBytes } from 'node:crypto';
import type { Command, Engine, Mount, NetworkMode, PublishedPort, Sandbox } from '../engine/engine.ts';
import { UsageError } from '../errors.ts';
import { assignedValues } from '../oci/assignments.ts';
import { DEFAULT_PATH, type Image } from '../oci/model.ts';

export interface StartOptions {
  /** In place of the image's `cmd`. */
  readonly command?: readonly string[] | undefined;
  /** In place of the image's entrypoint, and its `cmd`. */
  readonly entrypoint?: readonly string[] | undefined;
  /** Set over the image's environment. */
  readonly env?: Readonly<Record<string, string>> | undefined;
  readonly user?: string | undefined;
  readonly workdir?: string | undefined;
  readonly hostname?: string | undefined;
  readonly network?: NetworkMode | undefined;
  readonly ports?: readonly PublishedPort[] | undefined;
  readonly mounts?: readonly Mount[] | undefined;
  /** Gives the container this process's terminal. */
  readonly terminal?: boolean | undefined;
}

/** A command with the image's user, folder and environment, as `docker exec` would run it. */
export function imageCommand({ config }: Image, args: readonly string[], options: StartOptions = {}): Command {
  return {
    args,
    env: {
      PATH: DEFAULT_PATH,
      ...(options.terminal && { TERM: 'xterm' }),
      ...assignedValues(config.Env),
      ...options.env,
    },
    user: options.user ?? config.User,
    workdir: options.workdir ?? config.WorkingDir,
    terminal: options.terminal,
  };
}

/** Starts a container of an image, as `docker run` would. The caller reads its output, and closes it. */
export async function startImage(
  engine: Engine,
  image: Image,
  options: StartOptions,
  signal: AbortSignal,
): Promise<Sandbox> {
  const { Entrypoint = [], Cmd = [] } = options.entrypoint ? { Entrypoint: options.entrypoint } : image.config;
  const args = [...Entrypoint, ...(options.command?.length ? options.command : Cmd)];
  if (args.length === 0) {
    throw new UsageError('the image has no entrypoint or cmd', { hint: 'Name a command: bake run NAME -- COMMAND' });
  }
  const { hostname = randomBytes(6).toString('hex'), network = 'private', mounts, ports } = options;
  const command = imageCommand(image, args, { ...options, env: { HOSTNAME: hostname, ...options.env } });
  const { layers, platform } = image;
  return engine.start({ layers, platform, command, hostname, network, resolver: 'mounted', mounts, ports }, signal);
}
