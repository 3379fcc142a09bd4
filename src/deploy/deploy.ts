import type Dockerode from 'dockerode';
import { withSession, type Session } from '../build/session.ts';
import { connectDocker } from '../engine/docker/connect.ts';
import { FailedError, UsageError } from '../errors.ts';
import { converge, refreshMaster, type Cluster } from './cluster/converge.ts';
import { nodeImages, nodeRecipes } from './cluster/images.ts';
import { deployedContainers, findNode, notDeployed, ownedContainers, ownedNetworks } from './cluster/owned.ts';
import { servedFiles } from './cluster/served.ts';
import { fuelPlan } from './fuel/plan.ts';
import { collectLogs } from './logs.ts';
import type { DeployOptions } from './options.ts';
import { MASTER, summaryOf, type Plan, type PlanSummary, type PlannedNode, type Stage } from './plan.ts';
import { FORMAT, exclusively, newDeploymentId, readRecord, writeRecord, type DeploymentRecord } from './record.ts';
import { DeployFailedError, reportOf, writeReports, type DeployReport } from './report.ts';
import { loadScenario } from './scenario/load.ts';
import { hiddenValues, secretsFor } from './secrets.ts';
import { runStages, type StageRun } from './stages/run.ts';
import { runTests } from './stages/tests.ts';

/** The nodes and the stages that `deploy` would make and run. It needs no daemon. */
export function planDeployment(scenario: string, options: DeployOptions = {}): Promise<PlanSummary> {
  return withSession(options, async (session) => {
    const plan = await loadPlan(session, scenario, options, true);
    nodeRecipes(session.project, plan);
    return summaryOf({ ...plan, stages: chosenStages(plan, options) });
  });
}

/** Builds the images, starts the nodes, and runs the stages and tests. A failure throws `DeployFailedError`. */
export function deploy(scenario: string, options: DeployOptions = {}): Promise<DeployReport> {
  if (options.skip && options.erase) {
    return Promise.reject(new UsageError('-f keeps the nodes and -E replaces them', { hint: 'Give one of them.' }));
  }
  return withSession(options, async (session) => {
    const plan = await loadPlan(session, scenario, options, false);
    const stages = chosenStages(plan, options);
    const docker = await connectDocker();
    return exclusively(session.store, scenario, session.signal, async () => {
      const { cluster, fresh } = await startNodes(session, docker, plan, options);
      let { record } = cluster;
      const update = (change: Partial<DeploymentRecord>): void => {
        record = { ...record, ...change };
        writeRecord(session.store, record);
        session.mask.add(hiddenValues(record));
      };
      const run: StageRun = {
        stages,
        fresh,
        onStage: (name, outcome) => update({ outcomes: { ...record.outcomes, [name]: outcome } }),
        onPasswords(values) {
          const known = record.pillarPasswords ?? [];
          const added = values.filter((value) => !known.includes(value));
          if (added.length > 0) update({ pillarPasswords: [...known, ...added] });
        },
      };
      try {
        return await runAndReport(cluster, run, options);
      } finally {
        if (options.logsFile && !session.signal.aborted)
          await collectLogs(docker, scenario, options.logsFile, session.mask);
      }
    });
  });
}

async function loadPlan(session: Session, name: string, options: DeployOptions, dryRun: boolean): Promise<Plan> {
  const { fuel } = options;
  const plan = fuel ? await fuelPlan(session, name, fuel, dryRun) : loadScenario(session.project, name);
  for (const text of plan.notes) session.report({ type: 'note', subject: name, text });
  return plan;
}

function chosenStages({ stages }: Plan, options: DeployOptions): readonly Stage[] {
  const end = { all: stages.length, virtual_init: 1, none: 0 }[options.stages ?? 'all'];
  return stages.slice(options.skip ?? 0, end);
}

async function startNodes(
  session: Session,
  docker: Dockerode,
  plan: Plan,
  { skip, erase = false }: DeployOptions,
): Promise<{ cluster: Cluster; fresh: readonly PlannedNode[] }> {
  const { project, store, report, mask, signal } = session;
  const recipes = nodeRecipes(project, plan);
  const earlier = await earlierRecord(session, docker, plan);
  if (skip && !earlier) throw notDeployed(plan.name);
  const [secrets, images] = await Promise.all([
    secretsFor(plan, earlier),
    skip ? undefined : nodeImages(session, docker, recipes),
  ]);
  const record: DeploymentRecord = {
    format: FORMAT,
    id: earlier?.id ?? newDeploymentId(),
    origin: plan.origin,
    plan: summaryOf(plan),
    outcomes: (skip && earlier?.outcomes) || {},
    pillarPasswords: earlier?.pillarPasswords,
    ...secrets,
  };
  mask.add(hiddenValues(record));
  const cluster = { docker, plan, record, served: servedFiles(project, plan, record), report, mask, signal };
  // Written first, so that nothing on the daemon ever names a record that does not exist.
  writeRecord(store, record);
  if (images) return { cluster, fresh: await converge(cluster, images, erase) };
  const master = findNode(await deployedContainers(docker, plan.name), MASTER);
  if (master.state !== 'running') {
    throw new FailedError(`${master.name} is not running`, { hint: 'Deploy without -f, which starts stopped nodes.' });
  }
  await refreshMaster(cluster, docker.getContainer(master.handle));
  return { cluster, fresh: [] };
}

/** Refuses to take over a deployment that only has the same name: its nodes would be replaced, and their data lost. */
async function earlierRecord({ store }: Session, docker: Dockerode, plan: Plan): Promise<DeploymentRecord | undefined> {
  const parts = (await Promise.all([ownedContainers(docker, plan.name), ownedNetworks(docker, plan.name)])).flat();
  if (parts.length === 0) return undefined;
  const record = readRecord(store, parts);
  if (record?.origin === plan.origin) return record;
  const whose = record ? `from ${record.origin}` : `with another store than ${store.home}`;
  throw new UsageError(`a scenario named ${plan.name} is already deployed on this daemon, ${whose}`, {
    hint: `Rename yours, or remove that one with: bake destroy ${plan.name}`,
  });
}

async function runAndReport(cluster: Cluster, run: StageRun, options: DeployOptions): Promise<DeployReport> {
  const { plan } = cluster;
  const results = await runStages(cluster, run, options);
  const failed = results.find(({ failure }) => failure !== undefined);
  const tests = failed || (options.stages ?? 'all') !== 'all' ? [] : await runTests(cluster);
  const report = reportOf(summaryOf({ ...plan, stages: run.stages }), results, tests);
  writeReports(report, options);
  if (report.outcome === 'done') return report;
  const passed = failed ? plan.stages.findIndex(({ name }) => name === failed.stage) : plan.stages.length;
  const resume = passed > 0 ? `To resume from there, deploy with -${'f'.repeat(passed)}` : 'To retry, deploy again';
  throw new DeployFailedError(
    report,
    `The nodes are still up: see \`bake logs ${plan.name}\` and \`bake exec\`. ${resume}.`,
  );
}
