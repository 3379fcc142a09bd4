import type { FileContent, FileSet } from '../files.ts';
import { MASTER, type Plan, type PlannedNode } from '../plan.ts';
import type { DeploymentRecord } from '../record.ts';
import type { KeyPair } from '../rsa-key.ts';
import { FILE_ROOTS, MODEL, OWN_PILLAR, PILLAR_ROOTS, STATES, numberedRoot } from './paths.ts';

/** As Fuel sets them. */
export const RECLASS_SETTINGS = {
  storage_type: 'yaml_fs',
  inventory_base_uri: MODEL,
  ignore_class_notfound: true,
  ignore_class_notfound_regexp: ['service.*'],
  ignore_class_notfound_warning: false,
  ignore_overwritten_missing_references: true,
};

const FEW_NODES = 12;

/** Grains that cost a reverse lookup of each address, or a scan of hardware that a container does not have. */
const SLOW_GRAINS_OFF = { enable_fqdns_grains: false, enable_gpu_grains: false };

const MINION_OPTIONS = {
  ...SLOW_GRAINS_OFF,
  // Salt spreads reconnections over a minute to spare a master with thousands of minions. Here it only delays them.
  acceptance_wait_time: 1,
  random_reauth_delay: 1,
  recon_default: 100,
  recon_max: 100,
  recon_randomize: false,
  master_tries: -1,
};

/** A node's keys and Salt configuration. A node is replaced when they change. */
export function identityFiles(plan: Plan, node: PlannedNode, record: DeploymentRecord): FileSet {
  const master = node.name === MASTER ? '127.0.0.1' : plan.nodes[0].addresses.admin;
  const minionConfig =
    yamlLines({ id: node.id, master, ...MINION_OPTIONS }) + (node.grains ? `grains: ${node.grains}\n` : '');
  const files = new Map<string, FileContent>([
    ['/etc/salt/minion.d/deployment.conf', { text: minionConfig }],
    ['/etc/salt/pki/minion/minion_master.pub', { text: record.masterKey.publicKey }],
    ...keyFiles('minion', record.minionKeys[node.id]),
  ]);
  if (node.name !== MASTER) return files;
  files.set('/etc/salt/master.d/deployment.conf', { text: yamlLines(masterOptions(plan)) });
  return new Map([...files, ...keyFiles('master', record.masterKey)]);
}

function masterOptions(plan: Plan): object {
  const numbered = (folder: string, roots: readonly string[]): string[] =>
    roots.map((_, index) => numberedRoot(folder, index));
  const workers = plan.nodes.length > FEW_NODES ? 4 : 2;
  return {
    ...SLOW_GRAINS_OFF,
    // The master's own, which each worker would otherwise collect six times as it starts.
    grains_cache: true,
    // Each worker lengthens the start. Salt 3006 reads the first setting, and wants 3; 3008 the second.
    worker_threads: Math.max(3, workers),
    worker_pools: { default: { worker_count: workers, commands: ['*'] } },
    file_roots: { base: [...numbered(FILE_ROOTS, plan.fileRoots), STATES] },
    // An environment of its own has a top file of its own, and is merged over the project's.
    pillar_roots: { base: numbered(PILLAR_ROOTS, plan.pillarRoots), deployment: [OWN_PILLAR] },
    pillar_safe_render_error: false,
    ...(plan.model && { ext_pillar: [{ reclass: RECLASS_SETTINGS }], master_tops: { reclass: RECLASS_SETTINGS } }),
  };
}

function keyFiles(role: 'master' | 'minion', pair: KeyPair | undefined): [string, FileContent][] {
  if (!pair) return [];
  return [
    [`/etc/salt/pki/${role}/${role}.pem`, { text: pair.privateKey, mode: 0o400 }],
    [`/etc/salt/pki/${role}/${role}.pub`, { text: pair.publicKey }],
  ];
}

function yamlLines(options: object): string {
  return Object.entries(options)
    .map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`)
    .join('');
}
