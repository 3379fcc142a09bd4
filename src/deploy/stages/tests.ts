import type Dockerode from 'dockerode';
import { runCheck, type CheckResult, type CommandOutput } from '../../check/run.ts';
import { runExec } from '../../engine/docker/exec.ts';
import { messageOf } from '../../errors.ts';
import type { Cluster } from '../cluster/converge.ts';
import { ownedContainers } from '../cluster/owned.ts';
import { masked } from './outcome.ts';

/** Runs the scenario's tests in order, since one may read what an earlier one wrote. */
export async function runTests({ docker, plan, report, mask, signal }: Cluster): Promise<CheckResult[]> {
  const containers = await ownedContainers(docker, plan.name);
  const results: CheckResult[] = [];
  for (const { node, ...check } of plan.tests) {
    const container = containers.find(({ name, state }) => name === node.id && state === 'running');
    if (!container) {
      results.push({ subject: node.name, name: check.name, milliseconds: 0, failure: 'the node is not running' });
      continue;
    }
    const execute = (args: readonly string[], over: AbortSignal): Promise<CommandOutput> =>
      execOrFailure(docker.getContainer(container.handle), args, over);
    results.push(masked(await runCheck(check, { subject: node.name, execute, report, signal }), mask));
  }
  return results;
}

/** A node that stops during a test fails the test, and is no fault of the daemon's. */
function execOrFailure(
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
