import type { PublishedPort } from '../engine/engine.ts';
import type { Check, SaltYaml } from '../recipe/recipe.ts';
import type { FileSet } from './files.ts';

export const MASTER = 'cfg01';
export const VIRTUAL_INIT = 'virtual_init';

/** By network name. Salt talks over `admin`, and a node's name resolves to its `mgmt` address. */
export type ByNetwork = Readonly<Record<string, string>> & { readonly admin: string; readonly mgmt: string };

export interface PlannedNode {
  readonly name: string;
  /** The minion id. */
  readonly id: string;
  /** A recipe. */
  readonly image: string;
  readonly addresses: ByNetwork;
  readonly vcpus: number | undefined;
  /** In MiB. */
  readonly ram: number | undefined;
  readonly grains: SaltYaml | undefined;
  readonly ports: readonly PublishedPort[];
}

/** One Salt function, run on every node that a compound target matches. */
export interface Action {
  readonly title: string;
  readonly target: string;
  readonly function: 'state.sls' | 'state.highstate' | 'cmd.run_all';
  readonly kwargs: Readonly<Record<string, unknown>>;
  readonly attempts: number;
  /** For each attempt. */
  readonly timeoutSeconds: number;
}

export type Stage = { readonly name: string } & (
  | { readonly kind: 'virtual_init'; readonly pillar: object }
  /** The groups run in order, and a group's actions side by side. */
  | { readonly kind: 'actions'; readonly groups: readonly (readonly Action[])[] }
  /** `path` is on the master. `lacking` names the formulas that it applies and the master does not have. */
  | { readonly kind: 'script'; readonly path: string; readonly lacking: readonly string[] }
);

export interface Model {
  /** A reclass inventory, relative to its root. */
  readonly files: FileSet;
  /** Whether references that nothing defines get a stand-in, because the formulas' own classes are absent. */
  readonly standIns: boolean;
}

/** All that a deployment is made from, whether it came from a scenario of bake's or from Fuel. */
export interface Plan {
  readonly name: string;
  /** Tells apart scenarios of the same name. */
  readonly origin: string;
  readonly domain: string;
  /** Subnets. */
  readonly networks: ByNetwork;
  readonly outbound: boolean;
  /** The master is first. */
  readonly nodes: readonly [PlannedNode, ...PlannedNode[]];
  readonly stages: readonly Stage[];
  readonly tests: readonly (Check & { readonly node: PlannedNode })[];
  /** Folders served before the project's states. */
  readonly fileRoots: readonly string[];
  readonly pillarRoots: readonly string[];
  readonly pillar: SaltYaml | undefined;
  readonly model: Model | undefined;
  /** The names of the passwords to generate. Undefined if pillar gets no `deployment` key. */
  readonly passwords: readonly string[] | undefined;
  /** More files for the master, by absolute path. */
  readonly masterFiles: FileSet;
  readonly notes: readonly string[];
}

export interface NodeSummary {
  readonly id: string;
  readonly addresses: ByNetwork;
}

/** What `--dry-run --json` prints, and what the status and the report add to. */
export interface PlanSummary {
  readonly scenario: string;
  readonly nodes: readonly NodeSummary[];
  readonly stages: readonly string[];
}

export function summaryOf({ name, nodes, stages }: Pick<Plan, 'name' | 'nodes' | 'stages'>): PlanSummary {
  return {
    scenario: name,
    nodes: nodes.map(({ id, addresses }) => ({ id, addresses })),
    stages: stages.map((stage) => stage.name),
  };
}

/** The name of the node with that minion id. */
export function nodeName(id: string): string {
  return id.replace(/\..*/, '');
}

/** Says which of the nodes' settings mean nothing to a container. */
export function ineffectiveNotes(settings: Readonly<Record<string, object | null | undefined>>): string[] {
  return ['disks', 'numa', 'cpu_topology'].flatMap((key) => {
    const nodes = Object.keys(settings).filter((name) => key in (settings[name] ?? {}));
    return nodes.length > 0 ? [`${key} has no effect on a container (${nodes.join(', ')})`] : [];
  });
}
