// Debian 13's Docker, with its default BuildKit, in a root and a network namespace of its own.
import { cpSync, existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { execa } from 'execa';
import { keyOf } from '../../src/oci/digest.ts';
import { packageRoot } from '../../src/package.ts';
import { serve, startNamespace } from '../support/namespace.ts';
import { startRegistry } from '../support/registry.ts';
import { Baseline } from './baseline.ts';
import { BASE_DOCKERFILE, MINION_CONFIG, plainDockerfile, tunedDockerfile } from './dockerfiles.ts';
import type { Project } from './workloads.ts';

const PACKAGES = 'docker.io,docker-cli,docker-buildx,ca-certificates,iptables,mount';
const SOCKET = '/srv/docker.sock';
const PID_FILE = '/srv/docker.pid';
const LENT = ['http_proxy', 'https_proxy', 'no_proxy'].filter((name) => process.env[name]);

// runc needs a real root, which chroot does not give.
const DAEMON = `
  mount --make-rprivate /
  mount --bind "$1" "$1"; cd "$1"
  for name in proc sys dev; do mount --rbind /$name $name; done
  mount -t tmpfs tmpfs run
  cp /etc/resolv.conf etc/resolv.conf
  pivot_root . mnt; cd /; umount -l /mnt
  rm -f ${PID_FILE}
  exec dockerd -H unix://${SOCKET} -p ${PID_FILE} --exec-opt native.cgroupdriver=cgroupfs --cgroup-parent "/$2"`;

type WriteBase = (archive: string, tag: string) => Promise<unknown>;
export type Variant = 'plain' | 'tuned';
export type BuildKit = Awaited<ReturnType<typeof startBuildKit>>;

export async function startBuildKit(home: string) {
  const root = join(home, 'docker-root');
  if (!existsSync(root)) {
    rmSync(`${root}.partial`, { recursive: true, force: true });
    await execa('mmdebstrap', ['--variant=apt', `--include=${PACKAGES}`, 'trixie', `${root}.partial`]);
    renameSync(`${root}.partial`, root);
  }
  const env = { DOCKER_HOST: `unix://${SOCKET}`, DOCKER_CONFIG: '/root/.docker', PATH: '/usr/sbin:/usr/bin' };
  const docker = (args: string[], options = {}) => execa('chroot', [root, 'docker', ...args], { env, ...options });
  const succeeds = async (args: string[]) => !(await docker(args, { reject: false })).failed;
  const inRoot = (path: string) => `/${relative(root, path)}`;
  // The host network spares each RUN a veth pair.
  const build = (folder: string, args: string[]) =>
    docker([
      'buildx',
      'build',
      '--network=host',
      ...LENT.map((name) => `--build-arg=${name}`),
      ...args,
      inRoot(folder),
    ]);

  const namespace = await startNamespace({ outbound: true });
  await serve(namespace, ['unshare', '-m', 'sh', '-ec', DAEMON, 'sh', root, namespace.cgroup], () =>
    succeeds(['version']),
  );
  const storage = join(home, 'buildkit-registry');
  const pushed = new Baseline(storage);
  const registry = await startRegistry({ storage, launch: (args) => namespace.inNetwork(args) });
  const tagOf = (name: string) => `${registry.host}/bench:${name}`;

  async function forgetBuilds({ keepBase = true } = {}) {
    const ids = async (...filter: string[]) => (await docker(['images', '--quiet', ...filter])).stdout.split('\n');
    const kept = keepBase ? await ids('bench-base') : [];
    const made = new Set((await ids()).filter((id) => id && !kept.includes(id)));
    if (made.size > 0) await docker(['rmi', '--force', ...made]);
    await docker(['builder', 'prune', '--all', '--force']);
  }

  async function makeBase(tag: string, writeBase: WriteBase) {
    await forgetBuilds({ keepBase: false });
    const context = join(root, 'srv', 'base');
    mkdirSync(context, { recursive: true });
    await writeBase(join(root, 'srv', 'base.tar'), 'bench-debian');
    await docker(['load', '-i', '/srv/base.tar']);
    cpSync(join(packageRoot, 'states/salt/pins'), join(context, 'pins'), { recursive: true });
    cpSync(process.env.PIP_CERT ?? '/etc/ssl/certs/ca-certificates.crt', join(context, 'host-ca.pem'), {
      dereference: true,
    });
    writeFileSync(join(context, 'minion'), MINION_CONFIG);
    writeFileSync(join(context, 'Dockerfile'), BASE_DOCKERFILE);
    await build(context, ['-t', 'bench-base', '-t', tag]);
  }

  return {
    /** Projects must be in here, where the client sees them. */
    projects: join(root, 'srv', 'projects'),
    host: `unix://${join(root, SOCKET)}`,
    version: (await docker(['version', '--format={{.Server.Version}}'])).stdout,
    /** Leaves only the base in the daemon. */
    forgetBuilds,
    /** Leaves only the base in the registry. */
    forgetPushes: () => pushed.restore(),

    /** Adds Salt to bake's base, unless that was done for the same `id`, and pushes the result. */
    async prepare(id: string, writeBase: WriteBase) {
      const prepared = `bench-base:${keyOf([id, BASE_DOCKERFILE, MINION_CONFIG]).slice(0, 12)}`;
      if (!(await succeeds(['image', 'inspect', prepared]))) await makeBase(prepared, writeBase);
      // The registry's port is new each time, and Docker remembers what it pushed by address.
      pushed.restore();
      await docker(['tag', prepared, tagOf('base')]);
      await docker(['push', tagOf('base')]);
      pushed.record();
    },

    builder(project: Project, variant: Variant) {
      project.write(variant, { plain: plainDockerfile, tuned: tunedDockerfile }[variant](project.stages));
      const args = ['-f', inRoot(join(project.folder, variant)), '-t', tagOf(variant)];
      const push = () => docker(['push', tagOf(variant)]);
      return {
        build: () => build(project.folder, args),
        push,
        exportCache: () => build(project.folder, [...args, '--cache-to=type=inline']).then(push),
        buildFromCache: () => build(project.folder, [...args, `--cache-from=${tagOf(variant)}`]),
      };
    },

    async stop() {
      await registry.stop();
      // A clean shutdown keeps the daemon's data good for the next run.
      const shutDown = 'pid=$(cat "$0") && kill $pid && timeout 20 tail --pid=$pid -s 0.1 -f /dev/null';
      await namespace.inside(['sh', '-c', shutDown, join(root, PID_FILE)], { reject: false });
      await namespace.stop();
    },
  };
}
