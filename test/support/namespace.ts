import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa, type Options } from 'execa';

export interface NamespaceOptions {
  /** Attaches slirp4netns: the namespace reaches what the host does, and the host's loopback at 10.0.2.2. */
  readonly outbound?: boolean;
}

// `cat` ends with its input, so even a killed test run takes the namespace and all its processes with it.
const SET_UP = `
  mount -t tmpfs tmpfs /run
  mount --bind "$1/resolv.conf" /etc/resolv.conf
  mount --make-rshared /
  ip link set lo up
  echo ready
  exec cat`;

/** Private network, mount and pid namespaces for a daemon, with a folder and a cgroup name of their own. */
export async function startNamespace({ outbound = false }: NamespaceOptions = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'bake-ns-'));
  const cgroup = `bake-test-${randomUUID().slice(0, 8)}`;
  writeFileSync(join(folder, 'resolv.conf'), 'nameserver 10.0.2.3\n');
  const unshare = ['-n', '-m', '-p', '--kill-child', '--mount-proc', 'tini', '--', 'sh', '-ec', SET_UP, 'sh', folder];
  const holder = execa('unshare', unshare);
  await Promise.race([once(holder.stdout, 'data'), holder]);
  const pid = readFileSync(`/proc/${holder.pid}/task/${holder.pid}/children`, 'utf8').trim();

  const slirp = outbound
    ? execa('slirp4netns', ['--configure', '--mtu=65520', '--ready-fd=1', '--exit-fd=0', pid, 'tap0'])
    : undefined;
  if (slirp) await Promise.race([once(slirp.stdout, 'data'), slirp]);

  return {
    folder,
    cgroup,
    /** Runs a command in the network namespace alone. */
    inNetwork: (args: string[], options: Options = {}) => execa('nsenter', ['-t', pid, '-n', '--', ...args], options),
    /** Runs a command in all three namespaces, so that it ends with them. */
    inside: (args: string[], options: Options = {}) =>
      execa('nsenter', ['-t', pid, '-n', '-m', '-p', '--', ...args], options),
    async stop() {
      holder.stdin.end();
      slirp?.stdin.end();
      await Promise.allSettled([holder, slirp]);
      await rm(folder, { recursive: true, force: true, maxRetries: 5 });
      const cgroups = ['-depth', '-type', 'd', '-path', `*/${cgroup}*`, '-delete'];
      await execa('find', ['/sys/fs/cgroup', '-ignore_readdir_race', ...cgroups], { reject: false });
    },
  };
}

export type Namespace = Awaited<ReturnType<typeof startNamespace>>;

/** Starts a server in the namespace, and waits until `answers`. If it never does, the namespace is stopped. */
export async function serve(namespace: Namespace, args: string[], answers: () => Promise<boolean>, env = {}) {
  const log = join(namespace.folder, `${randomUUID()}.log`);
  let running = true;
  void namespace
    .inside(['sh', '-c', 'exec "$@" >"$0" 2>&1', log, ...args], { env, stdio: 'ignore', reject: false })
    .then(() => (running = false));
  for (const deadline = Date.now() + 180_000; running && Date.now() < deadline; await sleep(200)) {
    if (await answers()) return;
  }
  const output = readFileSync(log, 'utf8');
  await namespace.stop();
  throw new Error(`${args[0]} did not start:\n${output}`);
}

/** What a test needs to use the Docker API at a socket in the namespace's folder. */
export function clientOf(namespace: Namespace, socket: string) {
  const host = `unix://${socket}`;
  const env = { DOCKER_HOST: host, DOCKER_CONFIG: join(namespace.folder, 'client'), DOCKER_TLS_VERIFY: '' };
  /** Runs the docker client. A failure throws, unless `reject` is false. */
  const docker = (args: string[], options: { reject?: boolean; input?: string | Uint8Array } = {}) =>
    execa('docker', args, { env, ...options });
  const answers = async () => (await docker(['version'], { reject: false })).exitCode === 0;
  return { ...namespace, host, socket, env, docker, answers };
}

export type Daemon = ReturnType<typeof clientOf>;
