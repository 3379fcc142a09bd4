// `nobody` has subordinate ids only in the daemon's own mount namespace.
import { chownSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { connectDocker } from '../../../src/engine/docker/connect.ts';
import { openDockerEngine } from '../../../src/engine/docker/engine.ts';
import { findEndpoints } from '../../../src/engine/docker/endpoint.ts';
import { writeLayer } from '../../../src/oci/layer.ts';
import { withStore } from '../../../src/store/store.ts';
import { folderWith, writeFiles } from '../../support/bake.ts';
import { clientOf, serve, startNamespace } from '../../support/namespace.ts';
import { PYTHON, busyboxItems, finish, never, pythonMount, shell, specOf } from '../engine/fixtures.ts';

const NOBODY = 65534;
const SERVICE = `
  cd "$HOME"
  mount --bind ids /etc/subuid
  mount --bind ids /etc/subgid
  mount -t tmpfs tmpfs /dev/shm
  exec setpriv --reuid=${NOBODY} --regid=${NOBODY} --clear-groups podman system service --time=0`;

test("a rootless Podman is found at its user's socket, and runs a sandbox", async () => {
  const namespace = await startNamespace();
  onTestFinished(() => namespace.stop());
  const home = namespace.folder;
  const env = { HOME: home, XDG_RUNTIME_DIR: join(home, 'run') };
  writeFiles(home, {
    ids: 'nobody:200000:65536\n',
    'containers.conf': `[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"`,
  });
  mkdirSync(env.XDG_RUNTIME_DIR);
  for (const folder of Object.values(env)) chownSync(folder, NOBODY, NOBODY);
  const { answers } = clientOf(namespace, join(env.XDG_RUNTIME_DIR, 'podman/podman.sock'));
  await serve(namespace, ['sh', '-ec', SERVICE], answers, { ...env, CONTAINERS_CONF: join(home, 'containers.conf') });

  // An empty folder stands for /var/run, so that no daemon of the machine is reached.
  const [found] = findEndpoints(env, folderWith());
  expect(found.origin).toBe('the socket of rootless Podman');
  const chosen = { DOCKER_HOST: found.host };
  expect((await (await connectDocker(chosen)).info()).Rootless).toBe(true);

  await withStore({ home: folderWith() }, async (store) => {
    const engine = await openDockerEngine(store, chosen);
    const layers = [await writeLayer(store.blobs, await busyboxItems())];
    const more = { python: PYTHON, mounts: [await pythonMount(store)], resolver: 'image' } as const;
    const sandbox = await engine.start(specOf(layers, shell('touch /made; chown app:extra /made'), more), never);
    expect(await finish(sandbox)).toMatchObject({ status: 0 });
    expect(await sandbox.changes()).toMatchObject([{ path: 'made', uid: 1000, gid: 1002 }]);
    await sandbox.close();
    await engine.close();
  });
});
