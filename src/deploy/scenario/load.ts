import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { UsageError, messageOf } from '../../errors.ts';
import { packageRoot } from '../../package.ts';
import { saltYaml } from '../../recipe/salt-yaml.ts';
import { NAME } from '../../recipe/schema.ts';
import { Source } from '../../recipe/source.ts';
import { suggest } from '../../recipe/suggest.ts';
import { parsePort } from '../../run/arguments.ts';
import { filesIn } from '../files.ts';
import { MASTER, ineffectiveNotes, type ByNetwork, type Plan, type PlannedNode } from '../plan.ts';
import { assignAddresses } from './addresses.ts';
import { scenarioSchema, type NodeData, type ScenarioData } from './schema.ts';
import { stagesOf } from './stages.ts';

/** The kernel's limit on a host name, which a minion id becomes. */
const LONGEST_ID = 64;

/** The names of a project's own scenarios, sorted. `packageRoot` gives the shipped ones. */
export function listScenarios(project: string): string[] {
  const folder = join(project, 'scenarios');
  const files = existsSync(folder) ? readdirSync(folder).filter((file) => file.endsWith('.yaml')) : [];
  return files
    .map((file) => file.slice(0, -'.yaml'.length))
    .filter((name) => NAME.test(name))
    .sort();
}

/** Loads the project's scenario of that name, or else the shipped one. */
export function loadScenario(project: string, name: string): Plan {
  const roots = [resolve(project), packageRoot];
  const root = roots.find((each) => listScenarios(each).includes(name));
  if (!root) {
    throw new UsageError(`there is no scenario ${JSON.stringify(name)}`, {
      hint: `${suggest(name, roots.flatMap(listScenarios))} A scenario is the file scenarios/NAME.yaml.`,
    });
  }
  const source = Source.read(join(root, 'scenarios', `${name}.yaml`));
  const data = source.check(scenarioSchema);
  const { cluster } = data;
  const descriptor = (key: 'pod' | 'installer'): Source | undefined =>
    cluster[key] === undefined ? undefined : Source.read(source.existing(['cluster', key], cluster[key], 'file'));
  const folders = (key: 'file_roots' | 'pillar_roots'): string[] =>
    (cluster[key] ?? []).map((path, index) => source.existing(['cluster', key, index], path, 'folder'));
  if (cluster.pod && !cluster.installer) {
    const hint = 'Add "installer", whose idf.net_config says which interface is on which network.';
    throw source.error(['cluster', 'pod'], 'a pod descriptor needs an installer descriptor', hint);
  }

  const settings = nodeSettings(source, data);
  const descriptors = { pod: descriptor('pod'), installer: descriptor('installer') };
  const { networks, addresses } = assignAddresses(name, [...settings.keys()], descriptors);
  const nodes = [...addresses].map(([node, own]) =>
    nodeOf(source, cluster.domain, node, settings.get(node) ?? {}, own),
  );
  return {
    name,
    origin: root === packageRoot ? 'the shipped scenario' : realpathSync(source.file),
    domain: cluster.domain,
    networks,
    outbound: cluster.outbound ?? false,
    nodes: nodes as [PlannedNode, ...PlannedNode[]],
    ...stagesOf(source, data),
    tests: testsOf(source, data, nodes),
    fileRoots: folders('file_roots'),
    pillarRoots: folders('pillar_roots'),
    pillar: saltYaml(source.node(['cluster', 'pillar'])),
    model: modelOf(source, cluster.model),
    passwords: cluster.passwords ?? [],
    notes: ineffectiveNotes(Object.fromEntries(settings)),
  };
}

/** Every node's settings, the master's first. */
function nodeSettings(source: Source, { cluster, virtual }: ScenarioData): Map<string, NodeData> {
  const { nodes: sections, ...rest } = virtual;
  const given = new Map(Object.entries(rest as Record<string, NodeData | null>));
  const settings = new Map([[MASTER, given.get(MASTER) ?? {}]]);
  for (const [section, names] of Object.entries(sections)) {
    names?.forEach((name, index) => {
      const at = ['virtual', 'nodes', section, index];
      if (name === MASTER) throw source.error(at, `${MASTER} is the master`, 'Remove it: every scenario has it.');
      if (settings.has(name)) throw source.error(at, `${name} is listed twice`, 'Remove one of them.');
      if (`${name}.${cluster.domain}`.length > LONGEST_ID) {
        throw source.error(at, `${name}.${cluster.domain} is over ${LONGEST_ID} characters`, 'Shorten either part.');
      }
      settings.set(name, given.get(name) ?? {});
    });
  }
  const stray = [...given.keys()].find((name) => !settings.has(name));
  if (stray !== undefined) {
    const hint = `List it under virtual.nodes. ${suggest(stray, [...settings.keys()])}`;
    throw source.error(['virtual', stray], `there is no node ${JSON.stringify(stray)}`, hint);
  }
  return settings;
}

function nodeOf(source: Source, domain: string, name: string, data: NodeData, addresses: ByNetwork): PlannedNode {
  const ports = (data.ports ?? []).map((port, index) => {
    try {
      return parsePort(port);
    } catch (error) {
      throw source.error(['virtual', name, 'ports', index], messageOf(error), 'Write [ADDRESS:]HOST_PORT:PORT[/udp].');
    }
  });
  return {
    name,
    id: `${name}.${domain}`,
    image: data.image ?? (name === MASTER ? 'salt-master' : 'salt-minion'),
    addresses,
    vcpus: data.vcpus,
    ram: data.ram,
    grains: saltYaml(source.node(['virtual', name, 'grains'])),
    ports,
  };
}

function testsOf(source: Source, data: ScenarioData, nodes: readonly PlannedNode[]): Plan['tests'] {
  return (data.tests ?? []).map(({ node: wanted = MASTER, ...check }, index) => {
    const node = nodes.find(({ name, id }) => wanted === name || wanted === id);
    if (node) return { ...check, node };
    const hint = suggest(
      wanted,
      nodes.map(({ name }) => name),
    );
    throw source.error(['tests', index, 'node'], `there is no node ${JSON.stringify(wanted)}`, hint);
  });
}

function modelOf(source: Source, written: string | undefined): Plan['model'] {
  if (written === undefined) return undefined;
  const folder = source.existing(['cluster', 'model'], written, 'folder');
  source.existing(['cluster', 'model'], join(folder, 'nodes'), 'folder');
  return { files: filesIn(folder), standIns: false };
}
