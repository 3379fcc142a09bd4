import type Dockerode from 'dockerode';
import pLimit, { type LimitFunction } from 'p-limit';
import { asking, unlessMissing } from '../../engine/docker/daemon.ts';
import { removeContainer } from '../../engine/docker/owner.ts';
import { UsageError } from '../../errors.ts';
import { suggest } from '../../recipe/suggest.ts';
import { nodeName } from '../plan.ts';

/**
 * Containers join and leave networks one at a time. Side by side, Docker can miscount a network's endpoints, and
 * then refuses to remove it until the daemon restarts.
 */
export const endpointTurn: LimitFunction = pLimit(1);

/** bake finds its containers and networks by these alone, never by name. */
const Label = {
  scenario: 'bake.scenario',
  /** The id of the deployment's record. */
  deployment: 'bake.deployment',
  /** A container's minion id, or a network's name in the scenario. */
  part: 'bake.part',
  /** A hash of all that it was made from. */
  spec: 'bake.spec',
} as const;

export interface Part {
  /** The daemon's id for it. */
  readonly handle: string;
  readonly name: string;
  readonly deployment: string;
  readonly spec: string;
}

export interface NodeContainer extends Part {
  /** The daemon's word: `running`, `exited`, `paused` and so on. */
  readonly state: string;
  /** By the daemon's network name. */
  readonly addresses: Readonly<Record<string, string>>;
}

export function labelsFor(scenario: string, part: Omit<Part, 'handle'>): Record<string, string> {
  const { deployment, name, spec } = part;
  return { [Label.scenario]: scenario, [Label.deployment]: deployment, [Label.part]: name, [Label.spec]: spec };
}

/** The daemon's name for a node's container or a network. */
export function daemonName(scenario: string, part: string): string {
  return `bake-${scenario}-${part}`;
}

export async function ownedContainers(docker: Dockerode, scenario: string): Promise<NodeContainer[]> {
  const listed = await asking('list containers', () => docker.listContainers({ all: true, ...filterFor(scenario) }));
  return listed.map(({ Id, Labels, State, NetworkSettings }) => ({
    ...partOf(Id, Labels),
    state: State,
    addresses: Object.fromEntries(Object.entries(NetworkSettings.Networks).map(([name, net]) => [name, net.IPAddress])),
  }));
}

export async function ownedNetworks(docker: Dockerode, scenario: string): Promise<Part[]> {
  const listed = await asking('list networks', () => docker.listNetworks(filterFor(scenario)));
  return listed.map(({ Id, Labels }) => partOf(Id, Labels));
}

/** The containers of a scenario that must be deployed. */
export async function deployedContainers(docker: Dockerode, scenario: string): Promise<NodeContainer[]> {
  const containers = await ownedContainers(docker, scenario);
  if (containers.length === 0) throw notDeployed(scenario);
  return containers.sort((one, other) => one.name.localeCompare(other.name));
}

export function notDeployed(scenario: string): UsageError {
  return new UsageError(`${scenario} is not deployed on this daemon`, { hint: `Run: bake deploy -s ${scenario}` });
}

/** By its name or its minion id. */
export function findNode(containers: readonly NodeContainer[], node: string): NodeContainer {
  const found = containers.find(({ name }) => name === node || nodeName(name) === node);
  if (found) return found;
  const names = containers.map(({ name }) => nodeName(name));
  throw new UsageError(`there is no node ${JSON.stringify(node)}`, { hint: suggest(node, names) });
}

/** With its anonymous volumes. */
export async function removeNode(docker: Dockerode, { handle, name }: Part): Promise<void> {
  await asking(`remove ${name}`, () => endpointTurn(() => removeContainer(docker.getContainer(handle))));
}

export async function removeNetwork(docker: Dockerode, { handle, name }: Part): Promise<void> {
  await asking(`remove the network ${name}`, () => unlessMissing(docker.getNetwork(handle).remove()));
}

function filterFor(scenario: string): { filters: { label: string[] } } {
  return { filters: { label: [`${Label.scenario}=${scenario}`] } };
}

function partOf(handle: string, labels: Readonly<Record<string, string>> = {}): Part {
  const { [Label.part]: name = '', [Label.deployment]: deployment = '', [Label.spec]: spec = '' } = labels;
  return { handle, name, deployment, spec };
}
