import type { Cluster } from '../cluster/converge.ts';
import { findNode, ownedContainers } from '../cluster/owned.ts';
import type { DeployOptions } from '../options.ts';
import { MASTER, type PlannedNode, type Stage } from '../plan.ts';
import type { StageOutcome } from '../record.ts';
import { Agent } from './agent.ts';
import { Minions } from './minions.ts';
import { Runner, allTrue, type ActionResult, type RunnerContext } from './runner.ts';
import { runScript } from './script.ts';
import { bringUp, resume, virtualInit } from './virtual-init.ts';

export interface StageRun {
  readonly stages: readonly Stage[];
  /** The nodes that this deploy made. */
  readonly fresh: readonly PlannedNode[];
  readonly onStage: (name: string, outcome: StageOutcome) => void;
  readonly onPasswords: RunnerContext['onPasswords'];
}

/** Runs stages in order, up to the first that fails. */
export async function runStages(cluster: Cluster, run: StageRun, options: DeployOptions): Promise<ActionResult[]> {
  const { docker, plan, report, mask, signal } = cluster;
  const master = docker.getContainer(findNode(await ownedContainers(docker, plan.name), MASTER).handle);
  const agent = await Agent.start(master, signal);
  const minions = new Minions(agent, docker, plan.name, signal);
  const runner = new Runner({ plan, agent, minions, report, signal, mask, onPasswords: run.onPasswords });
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
      if (!(await resume(runner))) return runner.results;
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
