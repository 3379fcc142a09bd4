import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { $ZodError } from 'zod/v4/core';
import { MachineError, messageOf } from '../../errors.ts';
import { digestOf, hexOf } from '../../oci/digest.ts';
import { dockerConfigFolder } from '../../oci/docker-config.ts';

/** Where a Docker or Podman daemon may listen. */
export interface Endpoint {
  /** As in DOCKER_HOST. */
  readonly host: string;
  /** What named it, for messages. */
  readonly origin: string;
  /** `folder` may hold ca.pem, cert.pem and key.pem. */
  readonly tls?: { readonly folder: string; readonly verify: boolean } | undefined;
}

type Environment = NodeJS.ProcessEnv;
type Strategy = (env: Environment) => Endpoint | undefined;

const ClientConfig = z.object({ currentContext: z.optional(z.string()) });
const Context = z.object({
  Endpoints: z.object({ docker: z.object({ Host: z.string(), SkipTLSVerify: z.optional(z.boolean()) }) }),
});

function readSettings<T>(file: string, schema: z.ZodMiniType<T>): T | undefined {
  if (!existsSync(file)) return undefined;
  try {
    return schema.parse(JSON.parse(readFileSync(file, 'utf8').trim() || '{}'));
  } catch (cause) {
    const reason = cause instanceof $ZodError ? z.prettifyError(cause) : messageOf(cause);
    throw new MachineError(`cannot read ${file}: ${reason}`, { hint: 'Repair it, or set DOCKER_HOST.', cause });
  }
}

const dockerHost: Strategy = (env) => {
  if (!env.DOCKER_HOST) return undefined;
  // Unlike Docker's client, DOCKER_TLS verifies too: only a context can turn that off.
  const tls = { folder: env.DOCKER_CERT_PATH || dockerConfigFolder(env), verify: true };
  return {
    host: env.DOCKER_HOST,
    origin: 'DOCKER_HOST',
    tls: env.DOCKER_TLS_VERIFY || env.DOCKER_TLS ? tls : undefined,
  };
};

const dockerContext: Strategy = (env) => {
  const name =
    env.DOCKER_CONTEXT || readSettings(join(dockerConfigFolder(env), 'config.json'), ClientConfig)?.currentContext;
  if (!name || name === 'default') return undefined;
  const contexts = join(dockerConfigFolder(env), 'contexts');
  const id = hexOf(digestOf(name));
  const context = readSettings(join(contexts, 'meta', id, 'meta.json'), Context)?.Endpoints.docker;
  if (!context) {
    throw new MachineError(`the Docker context "${name}" is not in ${contexts}`, {
      hint: 'Choose one from `docker context ls`, or set DOCKER_HOST.',
    });
  }
  const tls = { folder: join(contexts, 'tls', id, 'docker'), verify: !context.SkipTLSVerify };
  const usesTls = existsSync(tls.folder) || !tls.verify;
  return { host: context.Host, origin: `the Docker context "${name}"`, tls: usesTls ? tls : undefined };
};

const containerHost: Strategy = (env) =>
  env.CONTAINER_HOST ? { host: env.CONTAINER_HOST, origin: 'CONTAINER_HOST' } : undefined;

function usualSockets(env: Environment, run: string): Endpoint[] {
  const home = env.HOME || homedir();
  const userRun = env.XDG_RUNTIME_DIR || join(run, 'user', String(process.getuid?.()));
  const sockets = {
    Docker: join(run, 'docker.sock'),
    'rootless Docker': join(userRun, 'docker.sock'),
    'Docker Desktop': join(home, '.docker/run/docker.sock'),
    'rootless Podman': join(userRun, 'podman/podman.sock'),
    Podman: join(run, 'podman/podman.sock'),
    'Podman machine': join(home, '.local/share/containers/podman/machine/podman.sock'),
  };
  return Object.entries(sockets)
    .filter(([, path]) => existsSync(path))
    .map(([name, path]) => ({ host: `unix://${path}`, origin: `the socket of ${name}` }));
}

/** The endpoints to try, in order. One that the user chose is the only one: bake never falls back from it. */
export function findEndpoints(env: Environment, runFolder = '/var/run'): Endpoint[] {
  for (const strategy of [dockerHost, dockerContext, containerHost]) {
    const chosen = strategy(env);
    if (chosen) return [chosen];
  }
  return usualSockets(env, runFolder);
}
