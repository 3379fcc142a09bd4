import { existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Session } from '../../build/session.ts';
import { UsageError } from '../../errors.ts';
import { task } from '../../progress/events.ts';
import { NAME } from '../../recipe/schema.ts';
import { labelOf } from '../../recipe/source.ts';
import { suggest } from '../../recipe/suggest.ts';
import { topLevelName } from '../../salt/source-root.ts';
import { FUEL } from '../cluster/paths.ts';
import { stateFiles } from '../cluster/served.ts';
import { filesIn, under, type FileContent, type FileSet } from '../files.ts';
import type { FuelOptions } from '../options.ts';
import { MASTER, VIRTUAL_INIT, ineffectiveNotes, type Plan, type PlannedNode, type Stage } from '../plan.ts';
import { domainName } from '../scenario/schema.ts';
import { formulaFolders, formulasAppliedBy, serviceClasses } from './formulas.ts';
import { POD_CONFIG, labFiles, readInput } from './inputs.ts';
import { render, type Rendering } from './render.ts';

const SCENARIOS = 'mcp/config/scenario';
const STAGES = 'mcp/config/states';
const INVENTORY = 'mcp/reclass';
const SYSTEM_CLASSES = 'classes/system';
const POD_CLASS = 'classes/cluster/all-mcp-arch-common/opnfv/pod_config.yml';
/** What the stage scripts source. */
const LIBRARIES = ['lib.sh', 'globals.sh', 'xdf_data.sh.j2'].map((file) => `mcp/scripts/${file}`);

/** Plans one of Fuel's scenarios. The checkout is only read. A dry run needs no `system.*` classes. */
export async function fuelPlan(session: Session, name: string, fuel: FuelOptions, dryRun: boolean): Promise<Plan> {
  const checkout = resolve(fuel.checkout);
  const [scenario, defaults] = [scenarioFile(checkout, name), `${SCENARIOS}/defaults.yaml.j2`];
  const { templates, ...descriptors } = await labFiles(fuel, session.signal);
  const system = dryRun ? new Map() : systemClasses(checkout, fuel.systemModel);
  const sources = new Map<string, FileContent>([
    ...[INVENTORY, STAGES].flatMap((folder) => under(folder, filesOrNone(join(checkout, folder)))),
    ...LIBRARIES.map((path) => [path, { source: join(checkout, path) }] as const).filter(([, { source }]) =>
      existsSync(source),
    ),
  ]);
  const toRender = [...sources.keys()].filter((path) => path.endsWith('.j2'));
  const inputs = [scenario, defaults, ...toRender].map((path) => [path, readInput(join(checkout, path))] as const);
  const rendering = await task(session.report, { subject: name, task: "render Fuel's templates" }, () =>
    render(session, {
      ...descriptors,
      variables: variablesFor(name, fuel),
      files: { ...templates, ...Object.fromEntries(inputs) },
      scenario,
      defaults,
      render: [...toRender, POD_CONFIG],
    }),
  );
  for (const path of toRender) {
    sources.delete(path);
    sources.set(path.slice(0, -'.j2'.length), { text: rendering.rendered[path] ?? '' });
  }

  const formulas = formulaFolders(checkout);
  const inInventory = ([path]: [string, FileContent]): boolean => path.startsWith(`${INVENTORY}/`);
  const model = new Map<string, FileContent>([
    ...[...sources].filter(inInventory).map(([path, file]) => [path.slice(INVENTORY.length + 1), file] as const),
    ...under(SYSTEM_CLASSES, system),
    ...serviceClasses(formulas),
    [POD_CLASS, { text: rendering.rendered[POD_CONFIG] ?? '' }],
  ]);
  // A checkout that came as an archive may have lost its scripts' modes.
  const scripts = [...sources]
    .filter((file) => !inInventory(file))
    .map(([path, file]) => [path, { ...file, mode: 0o755 }] as const);
  const served = new Set([
    ...[...stateFiles(session.project).keys()].map(topLevelName),
    ...[...formulas.values()].flatMap((folder) => readdirSync(folder)),
  ]);
  const label = labelOf(join(checkout, scenario));
  const domain = domainName.safeParse(rendering.domain).data;
  if (!domain) throw new UsageError(`${label}:1:1: cluster.domain is not a domain`);
  return {
    name,
    origin: `Fuel on ${fuel.lab}/${fuel.pod}`,
    domain,
    networks: rendering.networks,
    outbound: false,
    nodes: rendering.nodes.map((node) => nodeOf(node, domain)) as [PlannedNode, ...PlannedNode[]],
    stages: rendering.stages.map((stage) => stageOf(checkout, label, String(stage), served)),
    tests: [],
    fileRoots: [...formulas.values()],
    pillarRoots: [],
    pillar: undefined,
    model: { files: model, standIns: true },
    passwords: undefined,
    masterFiles: new Map(under(FUEL, new Map(scripts))),
    notes: [
      ...ineffectiveNotes(Object.fromEntries(rendering.nodes.map((node) => [node.name, node.settings]))),
      ...rendering.absent.map((node) => `${node} is left out: ${fuel.lab}/${fuel.pod} has no machine for it`),
    ],
  };
}

function scenarioFile(checkout: string, name: string): string {
  const folder = join(checkout, SCENARIOS);
  if (!existsSync(folder)) {
    throw new UsageError(`${labelOf(checkout)} is not a checkout of Fuel: it has no ${SCENARIOS}`);
  }
  const files = readdirSync(folder).filter((file) => /^(?!defaults\.).*\.yaml(\.j2)?$/.test(file));
  // A NAME.yaml beside its template is left from a run of Fuel itself, perhaps for another pod.
  const file = [`${name}.yaml.j2`, `${name}.yaml`].find((each) => files.includes(each));
  if (file && NAME.test(name)) return `${SCENARIOS}/${file}`;
  const hint = suggest(
    name,
    files.map((each) => each.replace(/\.yaml.*/, '')),
  );
  throw new UsageError(`Fuel has no scenario ${JSON.stringify(name)}`, { hint });
}

function filesOrNone(path: string): FileSet {
  return existsSync(path) ? filesIn(path) : new Map();
}

/** None if the checkout has its own, which are read with the rest of its inventory. */
function systemClasses(checkout: string, systemModel: string | undefined): FileSet {
  if (filesOrNone(join(checkout, INVENTORY, SYSTEM_CLASSES)).size > 0) return new Map();
  const files = systemModel === undefined ? new Map() : filesOrNone(systemModel);
  if (files.size > 0) return files;
  throw new UsageError(
    `Fuel's system.* classes are missing: ${systemModel ?? `${INVENTORY}/${SYSTEM_CLASSES}`} has no files`,
    {
      hint: 'Check out that submodule, or give a checkout of reclass-system-salt-model with --system-model.',
    },
  );
}

/** With Fuel's defaults. Its `mcpcontrol` network is not made, but the model refers to the addresses. */
function variablesFor(scenario: string, fuel: FuelOptions): Record<string, string | number> {
  return {
    MCP_DEPLOY_SCENARIO: scenario,
    MCP_JUMP_ARCH: process.arch === 'arm64' ? 'aarch64' : 'x86_64',
    MCP_VCP: Number(scenario.endsWith('-ha') && fuel.virtualControlPlane !== false),
    MCP_CMP_SS: Number(fuel.singleSocket ?? false),
    MCP_OS: fuel.operatingSystem ?? 'ubuntu1804',
    MCP_KERNEL_VER: '5.0.0-37',
    MCP_NO_DEPLOY_ENVIRONMENT: 0,
    MCP_REPO_ROOT_PATH: FUEL,
    SALT_MASTER: '10.20.0.2',
    MAAS_IP: '10.20.0.3',
  };
}

function nodeOf({ name, addresses, settings }: Rendering['nodes'][number], domain: string): PlannedNode {
  const limit = (value: unknown): number | undefined => (typeof value === 'number' && value > 0 ? value : undefined);
  const image = name === MASTER ? 'salt-master' : 'salt-minion';
  const [vcpus, ram] = [limit(settings.vcpus), limit(settings.ram)];
  return { name, id: `${name}.${domain}`, image, addresses, vcpus, ram, grains: undefined, ports: [] };
}

function stageOf(checkout: string, scenario: string, name: string, served: ReadonlySet<string>): Stage {
  // Fuel's repositories and packages are Ubuntu's, and many are withdrawn.
  if (name === VIRTUAL_INIT) return { name, kind: 'virtual_init', pillar: { virtual_init: { offline: true } } };
  if (!NAME.test(name)) throw new UsageError(`${scenario}:1:1: ${JSON.stringify(name)} is not a stage's name`);
  const { text } = readInput(join(checkout, STAGES, name), `${scenario} lists it as a stage.`);
  const lacking = formulasAppliedBy(text).filter((formula) => !served.has(formula));
  return { name, kind: 'script', path: `${FUEL}/${STAGES}/${name}`, lacking };
}
