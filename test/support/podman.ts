import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { clientOf, serve, startNamespace, type Daemon, type NamespaceOptions } from './namespace.ts';

/** Starts Podman's Docker-compatible service, with storage of its own. Call `stop` in afterAll. */
export async function startPodman(options: NamespaceOptions = {}): Promise<Daemon> {
  const namespace = await startNamespace(options);
  const { folder } = namespace;
  const daemon = clientOf(namespace, join(folder, 'podman.sock'));
  // Podman keeps a cache and its locks at fixed paths.
  await namespace.inside(['sh', '-ec', 'for at in /var/lib /dev/shm; do mount -t tmpfs tmpfs $at; done']);
  mkdirSync(join(folder, 'networks'));
  writeFileSync(
    join(folder, 'containers.conf'),
    `[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
[network]
network_config_dir = "${folder}/networks"
`,
  );
  const storage = ['--root', join(folder, 'data'), '--runroot', '/run/containers', '--storage-driver', 'overlay'];
  await serve(namespace, ['podman', ...storage, 'system', 'service', '--time=0', daemon.host], daemon.answers, {
    CONTAINERS_CONF: join(folder, 'containers.conf'),
  });
  return daemon;
}
