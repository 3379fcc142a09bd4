import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { guestRoot, packageRoot } from '../../package.ts';
import { withShippedStates } from '../../salt/source-tree.ts';
import { filesIn, under, type FileContent, type FileSet } from '../files.ts';
import type { Model, Plan } from '../plan.ts';
import type { DeploymentRecord } from '../record.ts';
import {
  ACCEPTED_KEYS,
  AGENT,
  FILE_ROOTS,
  MODEL,
  OWN,
  OWN_PILLAR,
  PILLAR_ROOTS,
  STATES,
  numberedRoot,
} from './paths.ts';
import { RECLASS_SETTINGS } from './salt-config.ts';

type Files = [string, FileContent][];

/** What the master serves and runs. It is copied in again at every deploy, with no restart. */
export function servedFiles(project: string, plan: Plan, record: DeploymentRecord): FileSet {
  const numbered = (folder: string, roots: readonly string[]): Files =>
    roots.flatMap((root, index) => under(numberedRoot(folder, index), filesIn(root)));
  const deployment = deploymentPillar(plan, record);
  return new Map([
    ...under(STATES, stateFiles(project)),
    ...numbered(FILE_ROOTS, plan.fileRoots),
    ...numbered(PILLAR_ROOTS, plan.pillarRoots),
    // With a model, only the nodes that list the class `deployment` get it.
    ...pillarFiles({
      deployment: plan.model ? undefined : deployment && JSON.stringify(deployment),
      inline: plan.pillar,
    }),
    ...(plan.model ? under(MODEL, modelFiles(plan, plan.model, deployment)) : []),
    ...agentFiles(),
    ...Object.entries(record.minionKeys).map(
      ([id, key]) => [`${ACCEPTED_KEYS}/${id}`, { text: key.publicKey }] as const,
    ),
    ...plan.masterFiles,
  ]);
}

/** The project's states over the shipped ones, as a build sees them. */
export function stateFiles(project: string): FileSet {
  const roots = withShippedStates([join(project, 'states')].filter((folder) => existsSync(folder)));
  return new Map(roots.toReversed().flatMap(({ folder, hidden }) => [...filesIn(folder, hidden)]));
}

/** With the two modules that it shares with builds and with the images' entrypoint. */
function agentFiles(): Files {
  return [
    ...under(AGENT, filesIn(join(guestRoot, 'bake_guest/deploy'))),
    [`${OWN}/bake_guest/pillar_summary.py`, { source: join(guestRoot, 'bake_guest/pillar_summary.py') }],
    [`${OWN}/salt_tools/startup.py`, { source: join(packageRoot, 'states/salt/files/salt_tools/startup.py') }],
  ];
}

function deploymentPillar(
  { name, domain, networks, nodes, passwords }: Plan,
  record: DeploymentRecord,
): object | undefined {
  if (!passwords) return undefined;
  return {
    deployment: {
      name,
      domain,
      networks,
      nodes: Object.fromEntries(nodes.map((node) => [node.name, { id: node.id, ...node.addresses }])),
      passwords: Object.fromEntries(passwords.map((key) => [key, record.passwords[key]])),
    },
  };
}

/** The first line of each file keeps Jinja away from it. */
function pillarFiles(pillars: Readonly<Record<string, string | undefined>>): Files {
  const given = Object.entries(pillars).filter(([, yaml]) => yaml !== undefined);
  if (given.length === 0) return [];
  const top = JSON.stringify({ deployment: { '*': given.map(([name]) => name) } });
  return [...given, ['top', top]].map(([name, yaml]) => [`${OWN_PILLAR}/${name}.sls`, { text: `#!yaml\n${yaml}\n` }]);
}

function modelFiles({ nodes: [master] }: Plan, model: Model, deployment: object | undefined): FileSet {
  const files = new Map(model.files);
  // For the reclass command, run in that folder.
  files.set('reclass-config.yml', { text: JSON.stringify(RECLASS_SETTINGS) });
  if (deployment) files.set('classes/deployment.yml', { text: JSON.stringify({ parameters: deployment }) });
  const hasMaster = [...files.keys()].some((path) => path.startsWith('nodes/') && posix.parse(path).name === master.id);
  if (!hasMaster) files.set(`nodes/${master.id}.yml`, { text: 'parameters: {}\n' });
  return files;
}
