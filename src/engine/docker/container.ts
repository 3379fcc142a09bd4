import type { Duplex } from 'node:stream';
import type Dockerode from 'dockerode';
import { keyOf } from '../../oci/digest.ts';
import { writeLayer } from '../../oci/layer.ts';
import { ENGINE_RESOLV_CONF, type Command, type SandboxSpec } from '../engine.ts';
import type { TarItem } from '../../oci/tar/format.ts';
import type { Cleanup, Context } from './context.ts';
import { unlessMissing } from './daemon.ts';
import { environmentList } from './exec.ts';
import { loadImage } from './load.ts';
import { prepareMounts } from './mounts.ts';
import { ROLE_LABEL, removeContainer } from './owner.ts';
import { entryAt, fileItem } from './upload.ts';

const NETWORK_MODES = { private: 'bridge', host: 'host', none: 'none' };
/** A daemon gives every container these, unless told not to. */
const DAEMON_VARIABLES = ['HOSTNAME', 'TERM', 'container'];

/** The layers, under a config with nothing in it: a VOLUME would hide what is written below it. */
async function bareImage({ docker, store }: Context, spec: SandboxSpec, signal: AbortSignal): Promise<string> {
  const { platform } = spec;
  const tag = `localhost/bake-sandbox:${keyOf([platform, spec.layers.map(({ diffId }) => diffId)]).slice(0, 32)}`;
  const present = await unlessMissing(docker.getImage(tag).inspect());
  if (present) return present.Id;
  const layers = spec.layers.length > 0 ? spec.layers : [await writeLayer(store.blobs, [])];
  const config = { Labels: { [ROLE_LABEL]: 'image' } };
  // The daemon lists images by this time, and the newest are searched for layers that need not be sent.
  const created = new Date().toISOString();
  const history = layers.map(() => ({ created }));
  return loadImage(docker, store.blobs, { platform, created, config, layers, history }, [tag], signal);
}

/** Creates the sandbox's container. With `init`, the daemon adds a PID 1; without, the command must be one. */
export async function createContainer(
  context: Context,
  spec: SandboxSpec,
  { command, init }: { readonly command: Command; readonly init: boolean },
  cleanup: Cleanup,
  signal: AbortSignal,
): Promise<Dockerode.Container> {
  const Image = await bareImage(context, spec, signal);
  const Mounts = await prepareMounts(context, Image, spec.mounts ?? [], cleanup, signal);
  const PortBindings: Record<string, Dockerode.PortBinding[]> = {};
  for (const { port, protocol, hostAddress, hostPort } of spec.ports ?? []) {
    (PortBindings[`${port}/${protocol}`] ??= []).push({ HostIp: hostAddress, HostPort: String(hostPort) });
  }
  const unset = DAEMON_VARIABLES.filter((name) => !(name in command.env));
  const Env = environmentList(command.env);
  signal.throwIfAborted();
  // Not aborted: a container whose id never arrived could not be removed.
  const container = await context.docker.createContainer({
    Image,
    Cmd: [...command.args],
    ...(context.podman ? { Env, UnsetEnv: unset } : { Env: [...Env, ...unset] }),
    User: command.user,
    WorkingDir: spec.command.workdir,
    Hostname: spec.hostname,
    Labels: context.owner.labels('sandbox'),
    Tty: command.terminal ?? false,
    OpenStdin: true,
    StdinOnce: true,
    ExposedPorts: Object.fromEntries(Object.keys(PortBindings).map((port) => [port, {}])),
    HostConfig: {
      Init: init,
      AutoRemove: !init,
      Mounts,
      PortBindings,
      NetworkMode: NETWORK_MODES[spec.network],
      // With no address of its own, Docker leaves the container's name out of /etc/hosts.
      ExtraHosts: spec.network === 'private' || spec.hostname === 'localhost' ? [] : [`${spec.hostname}:127.0.1.1`],
      // Output holds pillar values and whole files, and must not end up in the daemon's logs.
      LogConfig: { Type: 'none', Config: {} },
    },
  });
  cleanup.add(() => removeContainer(container));
  return container;
}

/** dockerode's own `attach` sends its options as a body, which can reach the command's input. */
export function attach(container: Dockerode.Container, cleanup: Cleanup): Promise<Duplex> {
  const request = {
    path: `/containers/${container.id}/attach?stream=1&stdin=1&stdout=1&stderr=1`,
    method: 'POST',
    options: { _query: {} },
    file: Buffer.alloc(0),
    hijack: true,
    isStream: true,
    statusCodes: {},
  };
  return new Promise((resolve, reject) => {
    (container.modem as Dockerode['modem']).dial(request, (error, connection) => {
      if (error) return reject(error);
      cleanup.add(() => (connection as Duplex).destroy());
      resolve(connection as Duplex);
    });
  });
}

/**
 * A daemon always mounts files of its own at these paths, and unmounting needs privileges. But the mounts follow
 * links, so they land elsewhere, and the links can be replaced with the image's files once the container runs.
 */
export function mountDiversions(): TarItem[] {
  const targets = { hostname: '/dev/.hostname', hosts: '/dev/.hosts', 'resolv.conf': ENGINE_RESOLV_CONF };
  const links = Object.entries(targets).map(([name, link]) => entryAt(`etc/${name}`, 'symlink', { link }));
  return [fileItem(ENGINE_RESOLV_CONF.slice(1), Buffer.alloc(0)), ...links.map((entry) => ({ entry, body: [] }))];
}
