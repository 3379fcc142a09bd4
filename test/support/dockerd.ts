import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { clientOf, serve, startNamespace, type Daemon, type NamespaceOptions } from './namespace.ts';

export type Dockerd = Daemon;

export interface DockerdOptions extends NamespaceOptions {
  /** More arguments for dockerd. */
  readonly args?: readonly string[];
}

/** Starts a dockerd that shares nothing with the machine's, or with another test's. Call `stop` in afterAll. */
export async function startDockerd({ args = [], ...options }: DockerdOptions = {}): Promise<Dockerd> {
  const namespace = await startNamespace(options);
  const daemon = clientOf(namespace, join(namespace.folder, 'docker.sock'));
  const config = join(namespace.folder, 'daemon.json');
  writeFileSync(
    config,
    JSON.stringify({
      'data-root': join(namespace.folder, 'data'),
      // The namespace has a /run of its own, so dockerd finds no containerd there and starts one.
      'exec-root': '/run/docker',
      'deprecated-key-path': join(namespace.folder, 'key.json'),
      'exec-opts': ['native.cgroupdriver=cgroupfs'],
      'cgroup-parent': `/${namespace.cgroup}`,
    }),
  );
  await serve(namespace, ['/usr/sbin/dockerd', '--config-file', config, '-H', daemon.host, ...args], daemon.answers);
  return daemon;
}
