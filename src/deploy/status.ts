import type { CommonOptions } from '../build/options.ts';
import { connectDocker } from '../engine/docker/connect.ts';
import { withStore } from '../store/store.ts';
import { daemonName, deployedContainers, type NodeContainer } from './cluster/owned.ts';
import type { ByNetwork, NodeSummary, PlanSummary } from './plan.ts';
import { readRecord, type StageOutcome } from './record.ts';

export interface DeploymentStatus extends PlanSummary {
  /** `state` is the daemon's word for the container, such as `running` or `exited`, or else `missing`. */
  readonly nodes: readonly (NodeSummary & { readonly state: string })[];
  /** By stage, for those that have run. */
  readonly outcomes: Readonly<Record<string, StageOutcome>>;
}

export async function deploymentStatus(scenario: string, options: CommonOptions = {}): Promise<DeploymentStatus> {
  const containers = await deployedContainers(await connectDocker(), scenario);
  const record = await withStore(options, (store) => Promise.resolve(readRecord(store, containers)));
  const nodes = record?.plan.nodes ?? containers.map((container) => seenNode(scenario, container));
  return {
    scenario,
    nodes: nodes.map((node) => ({
      ...node,
      state: containers.find(({ name }) => name === node.id)?.state ?? 'missing',
    })),
    stages: record?.plan.stages ?? [],
    outcomes: record?.outcomes ?? {},
  };
}

function seenNode(scenario: string, { name, addresses }: NodeContainer): NodeSummary {
  const named = Object.entries(addresses).map(([network, address]) => [
    network.replace(daemonName(scenario, ''), ''),
    address,
  ]);
  return { id: name, addresses: Object.fromEntries(named) as ByNetwork };
}
