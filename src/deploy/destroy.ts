import type { CommonOptions } from '../build/options.ts';
import { connectDocker } from '../engine/docker/connect.ts';
import { withStore } from '../store/store.ts';
import { ownedContainers, ownedNetworks, removeNetwork, removeNode } from './cluster/owned.ts';
import { exclusively, removeRecord } from './record.ts';

export interface Destroyed {
  readonly nodes: number;
  readonly networks: number;
}

/** Removes a deployment's containers, volumes, networks, keys and passwords. Images stay, for the next deploy. */
export async function destroyDeployment(scenario: string, options: CommonOptions = {}): Promise<Destroyed> {
  const docker = await connectDocker();
  return withStore(options, (store) =>
    exclusively(store, scenario, options.signal, async () => {
      const [containers, networks] = await Promise.all([
        ownedContainers(docker, scenario),
        ownedNetworks(docker, scenario),
      ]);
      await Promise.all(containers.map((container) => removeNode(docker, container)));
      // Before the networks, whose labels are the last trace of the record's id.
      for (const { deployment } of [...containers, ...networks]) removeRecord(store, deployment);
      await Promise.all(networks.map((network) => removeNetwork(docker, network)));
      return { nodes: containers.length, networks: networks.length };
    }),
  );
}
