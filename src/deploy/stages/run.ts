import type Dockerode from 'dockerode';
import { runCheck, type CheckResult, type CommandOutput } from '../../check/run.ts';
import { runExec } from '../../engine/docker/exec.ts';
import { messageOf } from '../../errors.ts';
import type { Cluster } from '../cluster/converge.ts';
import { findNode, ownedContainers } from '../cluster/owned.ts';
import type { DeployOptions } from '../options.ts';
import { MASTER, type PlannedNode, type Stage } from '../plan.ts';
import { masked, type StageOutcome } from '../record.ts';
import { Agent } from './agent.ts';
import { Minions } from './minions.ts';
import { Runner, allTrue, type ActionResult } from './runner.ts';
import { runScript } from './script.ts';
import { bringUp, resume, virtualInit } from './virtual-init.ts';

export interface StageRun {
  readonly stages: readonly Stage[];
  /** The nodes that this deploy made. */
  readonly fresh: readonly PlannedNode[];
  readonly onStage: (name: string, outcome: StageOutcome) => void;
}

/** Runs stages in order, up to the first that fails. */
export async function runStages(cluster: Cluster, run: StageRun, options: DeployOptions): Promise<ActionResult[]> {
  const { docker, plan, record, report, signal } = cluster;
  const master = docker.getContainer(findNode(await ownedContainers(docker, plan.name), MASTER).handle);
  const agent = await Agent.start(master, signal);
  const minions = new Minions(agent, docker, plan.name, signal);
  const runner = new Runner({ plan, agent, minions, report, signal, mask: (text) => masked(text, record) });
  const boot = { seconds: options.bootTimeoutSeconds ?? 120 + 5 * plan.nodes.length, fresh: run.fresh };

  const runStage = async (stage: Stage): Promise<boolean> => {
    if (stage.kind === 'virtual_init') return virtualInit(runner, stage.pillar, boot);
    if (stage.kind === 'script') return runScript(runner, master, stage, options.debug ?? false);
    for (const group of stage.groups) {
      if (!(await allTrue(group.map((action) => runner.action(stage.name, action))))) return false;
    }
    return true;
  };
  try {
    if (options.skip) {
      if (!(await resume(runner, 'resume'))) return runner.results;
    } else if (run.stages.length === 0) {
      await bringUp(runner, 'start', boot);
    }
    for (const stage of run.stages) {
      const passed = await runStage(stage);
      run.onStage(stage.name, passed ? 'done' : 'failed');
      if (!passed) break;
    }
    return runner.results;
  } finally {
    agent.close();
  }
}

/** Runs the scenario's tests in order, since one may read what an earlier one wrote. */
export async function runTests({ docker, plan, record, report, signal }: Cluster): Promise<CheckResult[]> {
  const containers = await ownedContainers(docker, plan.name);
  const results: CheckResult[] = [];
  for (const { node, ...check } of plan.tests) {
    const container = containers.find(({ name, state }) => name === node.id && state === 'running');
    if (!container) {
      results.push({ subject: node.name, name: check.name, milliseconds: 0, failure: 'the node is not running' });
      continue;
    }
    const execute = async (args: readonly string[], over: AbortSignal): Promise<CommandOutput> => {
      const { exitCode, stdout, stderr } = await outputOf(docker.getContainer(container.handle), args, over);
      return { exitCode, stdout: masked(stdout, record), stderr: masked(stderr, record) };
    };
    results.push(await runCheck(check, { subject: node.name, execute, report, signal }));
  }
  return results;
}

/** A node that stops during a test fails the test, and is no fault of the daemon's. */
function outputOf(
  container: Dockerode.Container,
  args: readonly string[],
  signal: AbortSignal,
): Promise<CommandOutput> {
  return runExec(container, { args }, { signal }).catch((error) => ({
    exitCode: 125,
    stdout: '',
    stderr: messageOf(error),
  }));
}
