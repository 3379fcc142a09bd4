import type Dockerode from 'dockerode';
import pLimit from 'p-limit';
import { asking } from '../../engine/docker/daemon.ts';
import { runExec } from '../../engine/docker/exec.ts';
import { MachineError, messageOf } from '../../errors.ts';
import { keyOf } from '../../oci/digest.ts';
import { task, type Report } from '../../progress/events.ts';
import type { Mask } from '../../progress/mask.ts';
import { copyInto, type FileSet } from '../files.ts';
import type { Plan, PlannedNode } from '../plan.ts';
import type { DeploymentRecord } from '../record.ts';
import type { NodeImage } from './images.ts';
import { endpointTurn, labelsFor, ownedContainers, ownedNetworks, removeNode, removeNetwork } from './owned.ts';
import type { NodeContainer } from './owned.ts';
import { ACCEPTED_KEYS, REPLACED } from './paths.ts';
import { identityFiles } from './salt-config.ts';
import { WRITE_HOSTS, containerSpec, hostsFile, networkSpecs, type Capacity, type ContainerSpec } from './specs.ts';

/** The daemon does most of a start under one lock, so more at once only delays the first. */
const AT_ONCE = 4;

export interface Cluster {
  readonly docker: Dockerode;
  readonly plan: Plan;
  readonly record: DeploymentRecord;
  /** The master's states, pillar and scripts. */
  readonly served: FileSet;
  readonly report: Report;
  readonly mask: Mask;
  readonly signal: AbortSignal;
}

interface Wanted extends ContainerSpec {
  readonly node: PlannedNode;
  readonly files: FileSet;
  readonly spec: string;
}

/**
 * Makes the daemon hold the plan's networks and running nodes, and nothing else of this deployment. What is as
 * planned is kept, unless `erase` is set. Returns the nodes that it had to make.
 */
export async function converge(
  cluster: Cluster,
  images: ReadonlyMap<string, NodeImage>,
  erase: boolean,
): Promise<PlannedNode[]> {
  const { docker, plan, record, signal } = cluster;
  const [capacity, containers, networks] = await Promise.all([
    asking('describe itself', () => docker.info() as Promise<Capacity>),
    ownedContainers(docker, plan.name),
    ownedNetworks(docker, plan.name),
  ]);
  const wanted = plan.nodes.map((node): Wanted => {
    const made = containerSpec(plan, node, images.get(node.name) as NodeImage, capacity);
    const files = identityFiles(plan, node, record);
    return { ...made, node, files, spec: keyOf([made, [...files], plan.networks]) };
  });
  // One that never started may be left from a deploy that was killed before it had its files.
  const kept = containers.filter(
    ({ spec, state }) => !erase && state !== 'created' && wanted.some((each) => each.spec === spec),
  );
  await everyOne(
    containers.filter((each) => !kept.includes(each)),
    (stale) => removeNode(docker, stale),
  );

  const wantedNetworks = new Map([...networkSpecs(plan)].map(([name, options]) => [keyOf(options), { name, options }]));
  await everyOne(
    networks.filter(({ spec }) => !wantedNetworks.has(spec)),
    (stale) => removeNetwork(docker, stale),
  );
  // In order: the daemon picks the outside network's subnet, and must know the others first.
  for (const [spec, { name, options }] of wantedNetworks) {
    if (networks.some((each) => each.spec === spec)) continue;
    await createNetwork(docker, { ...options, Labels: labelsFor(plan.name, { name, spec, deployment: record.id }) });
  }

  const start = async (each: Wanted, after?: Promise<void>): Promise<void> => {
    signal.throwIfAborted();
    const container = kept.find(({ spec }) => spec === each.spec);
    if (container) return revive(cluster, container);
    const replaced = containers.some(({ name }) => name === each.node.id);
    const reason = replaced && !erase ? { reason: 'its image or settings changed' } : {};
    await task(cluster.report, { subject: each.node.name, task: 'start', ...reason }, () =>
      create(cluster, each, after),
    );
  };
  // The master starts first: it takes longest, and no node can answer without it.
  const master = start(wanted[0] as Wanted);
  await everyOne(wanted, (each) => (each === wanted[0] ? master : start(each, master)));
  return wanted.filter(({ spec }) => !kept.some((each) => each.spec === spec)).map(({ node }) => node);
}

/** Replaces what a running master serves, and drops the keys of nodes that have left the scenario. */
export async function refreshMaster({ plan, served, signal }: Cluster, master: Dockerode.Container): Promise<void> {
  const planned = plan.nodes.flatMap(({ id }) => ['!', '-name', id]);
  await mustRun(master, ['rm', '-rf', ...REPLACED]);
  await mustRun(master, ['find', ACCEPTED_KEYS, '-type', 'f', ...planned, '-delete']);
  await asking('copy files to the master', () => copyInto(master, served, signal));
}

async function createNetwork(docker: Dockerode, options: Dockerode.NetworkCreateOptions): Promise<void> {
  try {
    await docker.createNetwork(options);
  } catch (cause) {
    const subnet = options.IPAM?.Config?.[0]?.Subnet ?? 'any subnet';
    throw new MachineError(
      `the daemon could not make the network ${options.Name} (${subnet}): ${messageOf(cause).trim()}`,
      {
        hint: 'Remove what holds that name or subnet, or choose other subnets in an installer descriptor.',
        cause,
      },
    );
  }
}

function create(
  { docker, plan, record, served, signal }: Cluster,
  wanted: Wanted,
  after?: Promise<void>,
): Promise<void> {
  const { node, options, moreNetworks, files, spec } = wanted;
  return asking(`start ${node.name}`, async () => {
    const Labels = labelsFor(plan.name, { name: node.id, spec, deployment: record.id });
    const container = await docker.createContainer({ ...options, Labels });
    for (const [network, EndpointConfig] of moreNetworks) {
      await docker.getNetwork(network).connect({ Container: container.id, EndpointConfig });
    }
    await copyInto(
      container,
      new Map([...files, ...hostsFile(plan), ...(node === plan.nodes[0] ? served : [])]),
      signal,
    );
    await after;
    await endpointTurn(() => container.start());
  });
}

function revive(cluster: Cluster, { handle, name, state }: NodeContainer): Promise<void> {
  const container = cluster.docker.getContainer(handle);
  return asking(`start ${name}`, async () => {
    if (state === 'paused') await container.unpause();
    else if (state !== 'running') await endpointTurn(() => container.start());
    await copyInto(container, hostsFile(cluster.plan), cluster.signal);
    await mustRun(container, ['/bin/sh', '-c', WRITE_HOSTS]);
    if (name === cluster.plan.nodes[0].id) await refreshMaster(cluster, container);
  });
}

async function mustRun(container: Dockerode.Container, args: readonly string[]): Promise<void> {
  const { exitCode, stdout, stderr } = await runExec(container, { args });
  if (exitCode !== 0) throw new MachineError(`${args[0]} failed in a node: ${(stderr || stdout).trim()}`);
}

/** Waits for all, even after a failure, so that no request is still under way when the error is reported. */
async function everyOne<T>(items: readonly T[], job: (item: T) => Promise<void>): Promise<void> {
  const limit = pLimit(AT_ONCE);
  const results = await Promise.allSettled(items.map((item) => limit(job, item)));
  const failure = results.find((result) => result.status === 'rejected');
  if (failure) throw failure.reason;
}
