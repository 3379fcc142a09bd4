import { copyFileSync, chmodSync, readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { connectDocker } from '../../../src/engine/docker/connect.ts';
import { openDockerEngine } from '../../../src/engine/docker/engine.ts';
import { writeLayer } from '../../../src/oci/layer.ts';
import { withStore } from '../../../src/store/store.ts';
import { folderWith, writeFiles } from '../../support/bake.ts';
import { startDockerd, type Dockerd } from '../../support/dockerd.ts';
import { makeCertificate } from '../../support/registry.ts';
import { busyboxItems, contentOf, finish, never, shell, specOf } from '../engine/fixtures.ts';
import { joinTo, listen } from './relay.ts';

const certificates = folderWith();
// The daemon cannot see this folder, which holds the store and what is mounted.
const local = folderWith({ 'source/note': 'mounted\n' });
let daemon: Dockerd;

beforeAll(async () => {
  const { certificate, key } = await makeCertificate(certificates);
  for (const [name, from] of Object.entries({ ca: certificate, cert: certificate, key })) {
    copyFileSync(from, join(certificates, `${name}.pem`));
  }
  const tls = ['--tlsverify', '--tlscacert', certificate, '--tlscert', certificate, '--tlskey', key];
  daemon = await startDockerd({ args: ['-H', 'tcp://127.0.0.1:2376', ...tls] });
  await daemon.inside(['mount', '-t', 'tmpfs', 'tmpfs', local]);
});
afterAll(() => daemon?.stop());

function expectSandboxToWork(env: NodeJS.ProcessEnv) {
  return withStore({ home: join(local, 'store') }, async (store) => {
    const engine = await openDockerEngine(store, env);
    const layers = [await writeLayer(store.blobs, await busyboxItems())];
    const mounts = [{ kind: 'folder', target: '/in', source: join(local, 'source') } as const];
    const sandbox = await engine.start(specOf(layers, shell('cat - /in/note | tee /made; exit 4'), { mounts }), never);
    expect(await finish(sandbox, 'typed\n')).toEqual({ stdout: 'typed\nmounted\n', stderr: '', status: 4 });
    expect((await sandbox.changes()).map(contentOf)).toEqual(['typed\nmounted\n']);
    await sandbox.close();
    await engine.close();
  });
}

const serveInside = (args: string[]) =>
  listen((connection) => joinTo(connection, daemon.inside(args, { buffer: false, stderr: 'ignore', reject: false })));

test('over TLS, by DOCKER_HOST or a context, and only with a daemon that the CA vouches for', async () => {
  const host = `tcp://127.0.0.1:${await serveInside(['busybox', 'nc', '127.0.0.1', '2376'])}`;
  const env = { DOCKER_HOST: host, DOCKER_TLS_VERIFY: '1', DOCKER_CERT_PATH: certificates };
  await expectSandboxToWork(env);

  const files = ['ca', 'cert', 'key'].map((name) => `${name}=${certificates}/${name}.pem`);
  await daemon.docker(['context', 'create', 'far', '--docker', [`host=${host}`, ...files].join()]);
  const docker = await connectDocker({ DOCKER_CONFIG: daemon.env.DOCKER_CONFIG, DOCKER_CONTEXT: 'far' });
  expect((await docker.info()).DockerRootDir).toContain(daemon.folder);

  const stranger = folderWith();
  copyFileSync((await makeCertificate(stranger)).certificate, join(stranger, 'ca.pem'));
  await expect(connectDocker({ ...env, DOCKER_CERT_PATH: stranger })).rejects.toThrow(/self.signed certificate/);
});

test('over ssh, and only with a host whose key is known', async () => {
  const keys = folderWith();
  const { homedir, username } = userInfo();
  await execa('ssh-keygen', ['-t', 'ed25519', '-N', '', '-f', join(keys, 'user')]);
  const { stdout } = await execa('dropbearkey', ['-t', 'ed25519', '-f', join(keys, 'host')]);
  writeFiles(keys, {
    known: `far ${/^ssh-ed25519 \S+/m.exec(stdout)![0]}\n`,
    // ssh takes its settings from the account's home, whatever HOME says.
    ssh: `#!/bin/sh\nexec /usr/bin/ssh -F none -i ${keys}/user -o BatchMode=yes -o HostKeyAlias=far \\
      -o UserKnownHostsFile="$KNOWN" "$@"\n`,
  });
  chmodSync(join(keys, 'ssh'), 0o755);
  // Both the home and /run are the namespace's own.
  const setUp =
    'mount -t tmpfs -o mode=700 tmpfs "$1"; mkdir "$1/.ssh"; cat >"$1/.ssh/authorized_keys"; ln -s "$2" /run';
  await daemon.inside(['sh', '-ec', setUp, 'sh', homedir, daemon.socket], { input: readFileSync(`${keys}/user.pub`) });
  const dropbear = ['/usr/sbin/dropbear', '-i', '-s', '-r', join(keys, 'host')];
  const port = await listen((connection) => {
    void daemon.inside(dropbear, { stdio: [connection, connection, 'ignore'], reject: false });
    connection.pause();
  });

  const env = { DOCKER_HOST: `ssh://${username}@127.0.0.1:${port}`, PATH: keys };
  await expectSandboxToWork({ ...env, KNOWN: join(keys, 'known') });
  await expect(connectDocker({ ...env, KNOWN: '/dev/null' })).rejects.toThrow('Host key verification failed');
});
