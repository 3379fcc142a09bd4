import type { Command, SandboxSpec } from '../engine.ts';
import { CAPABILITIES, CONFINEMENT } from './confinement.ts';
import { INIT, type RuntimeMount } from './mounts.ts';
import type { Identity } from './user.ts';

/** The OCI runtime spec's `process`. Under tini, a command that cannot run exits 126 or 127, as in a shell. */
export function processConfig(command: Command, user: Identity, extraCapabilities: readonly string[] = []): object {
  const bounding = [...CAPABILITIES, ...extraCapabilities];
  return {
    terminal: command.terminal === true,
    user,
    args: [INIT, '-s', '--', ...command.args],
    env: Object.entries(command.env).map(([name, value]) => `${name}=${value}`),
    cwd: command.workdir || '/',
    capabilities: { bounding, effective: bounding, permitted: bounding },
  };
}

/** runc's config.json. A private network is the supervisor's, so that it is up before the container starts. */
export function runtimeConfig(spec: SandboxSpec, user: Identity, mounts: readonly RuntimeMount[]): object {
  const namespaces = [
    ...['mount', 'pid', 'ipc', 'uts'].map((type) => ({ type })),
    // An exec joins only the namespaces that are listed.
    ...{ private: [{ type: 'network', path: '/proc/self/ns/net' }], none: [{ type: 'network' }], host: [] }[
      spec.network
    ],
  ];
  return {
    ociVersion: '1.0.2',
    root: { path: 'root' },
    hostname: spec.hostname,
    process: processConfig(spec.command, user),
    mounts,
    linux: { ...CONFINEMENT, namespaces },
  };
}
