import { createHash } from 'node:crypto';
import ipaddr from 'ipaddr.js';
import * as z from 'zod/mini';
import { UsageError } from '../../errors.ts';
import { text } from '../../recipe/fields.ts';
import type { Source } from '../../recipe/source.ts';
import { MASTER, type ByNetwork } from '../plan.ts';

const address = text.check(z.refine((value) => ipaddr.IPv4.isValidFourPartDecimal(value), 'must be an IPv4 address'));
const mask = z.int().check(z.refine((bits) => bits >= 8 && bits <= 29, 'must be a prefix length from 8 to 29'));
const network = z.object({ interface: z.optional(z.int()), network: address, mask });

// Descriptors serve other installers too, so their other keys are passed over.
const installerSchema = z.object({
  idf: z.object({
    net_config: z.object({ admin: network, mgmt: network, private: z.optional(network), public: z.optional(network) }),
  }),
});
const podSchema = z.object({
  nodes: z.array(z.object({ name: text, interfaces: z.nullish(z.array(z.object({ address: z.nullish(address) }))) })),
});

type Network = z.output<typeof network>;

export interface Addressing {
  readonly networks: ByNetwork;
  /** By node name. */
  readonly addresses: ReadonlyMap<string, ByNetwork>;
}

/** Assigned addresses start here, after the bridge's .1 and the master's .2, to leave room for chosen ones. */
const FIRST_NODE = 10;

export function assignAddresses(
  scenario: string,
  names: readonly string[],
  descriptors: { readonly pod: Source | undefined; readonly installer: Source | undefined },
): Addressing {
  const networks = descriptors.installer ? declaredNetworks(descriptors.installer) : defaultNetworks(scenario);
  const pools = networks.map(([name, each]) => [name, assign(name, each, names, descriptors.pod)] as const);
  const addressesOf = (node: string): ByNetwork =>
    Object.fromEntries(pools.map(([name, pool]) => [name, pool.get(node)])) as ByNetwork;
  return {
    networks: Object.fromEntries(networks.map(([name, each]) => [name, subnetOf(each)])) as ByNetwork,
    addresses: new Map(names.map((node) => [node, addressesOf(node)])),
  };
}

/** Taken from the name, so that scenarios run side by side and a dry run needs no daemon. */
function defaultNetworks(scenario: string): [string, Network][] {
  const hash = createHash('sha256').update(scenario).digest();
  const subnet = (offset: number): Network => ({
    network: `10.${160 + (hash.readUInt8(0) % 64)}.${(hash.readUInt8(1) & 0xfe) + offset}.0`,
    mask: 24,
  });
  return Object.entries({ admin: subnet(0), mgmt: subnet(1) });
}

function declaredNetworks(installer: Source): [string, Network][] {
  const networks = Object.entries<Network>(installer.check(installerSchema).idf.net_config);
  networks.forEach(([name, each], index) => {
    const at = ['idf', 'net_config', name, 'network'];
    if (numberOf(each.network) % addressCount(each) !== 0) {
      const first = ipaddr.IPv4.networkAddressFromCIDR(subnetOf(each)).toString();
      throw installer.error(at, `${subnetOf(each)} does not start a network`, `Write ${first}.`);
    }
    const [other] = networks.slice(0, index).find(([, earlier]) => overlap(each, earlier)) ?? [];
    if (other) throw installer.error(at, `${name} overlaps ${other}`, 'Give each network a subnet of its own.');
  });
  return networks;
}

function assign(name: string, net: Network, nodes: readonly string[], pod: Source | undefined): Map<string, string> {
  const base = numberOf(net.network);
  const owners = new Map<number, string>();
  const usable = (offset: number): boolean => offset >= 2 && offset < addressCount(net) - 1;
  pod?.check(podSchema).nodes.forEach((node, index) => {
    const chosen = net.interface === undefined ? undefined : node.interfaces?.[net.interface]?.address;
    if (!chosen || !nodes.includes(node.name)) return;
    const at = ['nodes', index, 'interfaces', net.interface ?? 0, 'address'];
    const offset = numberOf(chosen) - base;
    if (!usable(offset)) {
      const hint = "The first address is the bridge's, and the last is for broadcast.";
      throw pod.error(at, `${chosen} is not a host address of ${name}, ${subnetOf(net)}`, hint);
    }
    if (owners.has(offset)) throw pod.error(at, `${owners.get(offset)} has ${chosen} too`, 'Choose another address.');
    owners.set(offset, node.name);
  });
  const placed = new Set(owners.values());
  for (const node of nodes.filter((each) => !placed.has(each))) {
    let offset = node === MASTER || addressCount(net) < 256 ? 2 : FIRST_NODE;
    while (owners.has(offset)) offset++;
    if (!usable(offset)) {
      throw new UsageError(`the network ${name}, ${subnetOf(net)}, has no address left for ${node}`, {
        hint: 'Give it a larger subnet in an installer descriptor (cluster.installer).',
      });
    }
    owners.set(offset, node);
  }
  return new Map([...owners].map(([offset, node]) => [node, addressOf(base + offset)]));
}

function overlap(one: Network, other: Network): boolean {
  return ipaddr.IPv4.parse(one.network).match(ipaddr.IPv4.parse(other.network), Math.min(one.mask, other.mask));
}

function subnetOf(net: Network): string {
  return `${net.network}/${net.mask}`;
}

function addressCount(net: Network): number {
  return 2 ** (32 - net.mask);
}

function numberOf(dotted: string): number {
  return Buffer.from(ipaddr.IPv4.parse(dotted).octets).readUInt32BE();
}

function addressOf(number: number): string {
  return ipaddr.IPv4.parse(String(number)).toString();
}
