import { existsSync, readFileSync } from 'node:fs';
import { Agent } from 'node:http';
import { connect as connectPlain, isIP } from 'node:net';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import { connect as connectTls } from 'node:tls';
import Dockerode from 'dockerode';
import { MachineError, UsageError, hasCode, messageOf } from '../../errors.ts';
import { findEndpoints, type Endpoint } from './endpoint.ts';
import { dialSsh } from './ssh.ts';

/** Long enough to type a passphrase for ssh. */
const PING_TIMEOUT_MS = 60_000;
const START_HINT = 'Start Docker or `podman system service`, or set DOCKER_HOST.';

/** A client of the first Docker or Podman daemon that answers. */
export async function connectDocker(env: NodeJS.ProcessEnv = process.env, runFolder?: string): Promise<Dockerode> {
  let firstFailure: MachineError | undefined;
  for (const endpoint of findEndpoints(env, runFolder)) {
    const docker = clientOver(dialerOf(endpoint, env));
    try {
      // dockerode takes options here, though its types do not say so.
      const ping = docker.ping.bind(docker) as (options: object) => Promise<unknown>;
      await ping({ abortSignal: AbortSignal.timeout(PING_TIMEOUT_MS) });
      return docker;
    } catch (cause) {
      const reason = messageOf(cause).trim();
      firstFailure ??= new MachineError(`cannot reach ${endpoint.host} (${endpoint.origin}): ${reason}`, {
        hint: hasCode(cause, 'EACCES') ? 'Join the group that owns the socket, or use a rootless daemon.' : START_HINT,
        cause,
      });
    }
  }
  throw firstFailure ?? new MachineError('found no Docker or Podman socket', { hint: START_HINT });
}

function dialerOf({ host, origin, tls }: Endpoint, env: NodeJS.ProcessEnv): () => Duplex {
  if (host.startsWith('unix://')) return () => connectPlain(host.slice('unix://'.length));
  const address = host.includes('://') ? host : `tcp://${host}`;
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url?.hostname || url.password || !['tcp:', 'ssh:'].includes(url.protocol)) {
    throw new UsageError(`${origin} is not a daemon's address`, {
      hint: 'Write unix:///PATH, tcp://HOST:PORT or ssh://USER@HOST, with no password.',
    });
  }
  if (url.protocol === 'ssh:') return () => dialSsh(url, env);

  const server = { host: url.hostname.replace(/^\[(.*)\]$/, '$1'), port: Number(url.port || (tls ? 2376 : 2375)) };
  if (!tls) return () => connectPlain({ ...server, noDelay: true });
  const [ca, cert, key] = ['ca.pem', 'cert.pem', 'key.pem']
    .map((name) => join(tls.folder, name))
    .map((file) => (existsSync(file) ? readFileSync(file) : undefined));
  const servername = isIP(server.host) ? undefined : server.host;
  return () => connectTls({ ...server, servername, ca, cert, key, rejectUnauthorized: tls.verify }).setNoDelay();
}

/** Every transport is an agent, so dockerode only ever sees plain HTTP. */
function clientOver(dial: () => Duplex): Dockerode {
  const agent = Object.assign(new Agent({ keepAlive: true }), { createConnection: dial });
  // dockerode reads DOCKER_HOST whatever it is given, and would add settings of its own or throw.
  const { DOCKER_HOST } = process.env;
  delete process.env.DOCKER_HOST;
  try {
    return new Dockerode({ socketPath: 'daemon', agent } as Dockerode.DockerOptions);
  } finally {
    if (DOCKER_HOST !== undefined) process.env.DOCKER_HOST = DOCKER_HOST;
  }
}
