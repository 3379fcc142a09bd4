import type Dockerode from 'dockerode';
import { environmentList } from '../../engine/docker/exec.ts';
import type { FileSet } from '../files.ts';
import { MASTER, type Plan, type PlannedNode } from '../plan.ts';
import type { NodeImage } from './images.ts';
import { daemonName } from './owned.ts';
import { HOSTS } from './paths.ts';

/** The one network that is not internal. Only nodes that need a way out or publish a port join it. */
const OUTSIDE = 'outside';
const MIB = 1024 * 1024;

/** The daemon rewrites /etc/hosts at each start, and its DNS may answer with any of a node's addresses. */
export const WRITE_HOSTS = `cat ${HOSTS} > /etc/hosts`;

export interface Capacity {
  readonly NCPU: number;
  readonly MemTotal: number;
}

export interface ContainerSpec {
  readonly options: Dockerode.ContainerCreateOptions;
  /** The networks to join after the first, which is in `options`: older daemons take only one there. */
  readonly moreNetworks: readonly (readonly [string, Dockerode.EndpointSettings])[];
}

/** By name in the scenario. */
export function networkSpecs(plan: Plan): Map<string, Dockerode.NetworkCreateOptions> {
  const common = (name: string): Dockerode.NetworkCreateOptions => ({
    Name: daemonName(plan.name, name),
    Driver: 'bridge',
    CheckDuplicate: true,
  });
  const specs = new Map<string, Dockerode.NetworkCreateOptions>();
  for (const [name, Subnet] of Object.entries(plan.networks)) {
    specs.set(name, { ...common(name), Internal: true, IPAM: { Driver: 'default', Config: [{ Subnet }] } });
  }
  if (plan.nodes.some((node) => reachesOutside(plan, node))) specs.set(OUTSIDE, common(OUTSIDE));
  return specs;
}

export function containerSpec(plan: Plan, node: PlannedNode, image: NodeImage, capacity: Capacity): ContainerSpec {
  const outside = reachesOutside(plan, node);
  const endpoints = Object.entries(node.addresses).map(
    ([network, IPv4Address]) => [daemonName(plan.name, network), { IPAMConfig: { IPv4Address } }] as const,
  );
  const networks = outside ? [[daemonName(plan.name, OUTSIDE), {}] as const, ...endpoints] : endpoints;
  const bindings: Record<string, { HostIp: string; HostPort: string }[]> = {};
  for (const { hostAddress, hostPort, port, protocol } of node.ports) {
    (bindings[`${port}/${protocol}`] ??= []).push({ HostIp: hostAddress, HostPort: String(hostPort) });
  }
  const role: Record<string, string> =
    node.name === MASTER
      ? { SALT_LOCAL_MINION: node.id }
      : { SALT_MINION_ID: node.id, SALT_MASTER: plan.nodes[0].addresses.admin };
  return {
    options: {
      name: daemonName(plan.name, node.name),
      Image: image.id,
      Hostname: node.name,
      Domainname: plan.domain,
      User: '0:0',
      Entrypoint: ['/bin/sh', '-c', `${WRITE_HOSTS} && exec "$@"`, 'sh'],
      Cmd: [...image.command],
      Env: environmentList(role),
      // bake asks the nodes itself. The images' checks would start a Python on every node every five seconds.
      Healthcheck: { Test: ['NONE'] },
      ExposedPorts: Object.fromEntries(Object.keys(bindings).map((port) => [port, {}])),
      NetworkingConfig: { EndpointsConfig: Object.fromEntries(networks.slice(0, 1)) },
      HostConfig: {
        NetworkMode: networks[0]?.[0],
        PortBindings: bindings,
        // Some daemons forward an internal network's queries from the host. This way they fail, and at once.
        Dns: outside ? undefined : ['127.0.0.1'],
        NanoCpus: node.vcpus && Math.round(Math.min(node.vcpus, capacity.NCPU) * 1e9),
        Memory: node.ram && Math.min(node.ram * MIB, capacity.MemTotal),
      },
    },
    moreNetworks: networks.slice(1),
  };
}

export function hostsFile({ nodes }: Plan): FileSet {
  const lines = nodes.map(({ addresses, id, name }) => `${addresses.mgmt} ${id} ${name}\n`);
  return new Map([[HOSTS, { text: ['127.0.0.1 localhost\n', '::1 ip6-localhost ip6-loopback\n', ...lines].join('') }]]);
}

function reachesOutside(plan: Plan, node: PlannedNode): boolean {
  return plan.outbound || node.ports.length > 0;
}
