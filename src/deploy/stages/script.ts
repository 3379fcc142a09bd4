import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import type Dockerode from 'dockerode';
import { startExec } from '../../engine/docker/exec.ts';
import { AGENT } from '../cluster/paths.ts';
import { MASTER, type Stage } from '../plan.ts';
import type { Outcome } from './outcome.ts';
import type { Runner } from './runner.ts';

const KEPT_LINES = 200;
const TIMEOUT_SECONDS = 4 * 3600;
/** The status with which timeout(1) says that it ended the command. */
const TIMED_OUT = 124;

/** Bash runs a script with no `#!` line itself, and it then stops at the first failure, as Fuel's do. */
const LAUNCH = 'PATH=$PATH:$1; if [[ $(head -c 2 "$2") == "#!" ]]; then exec "$2"; else exec bash -e "$2"; fi';

/** Runs a stage's script on the master, and reports its output line by line. */
export async function runScript(
  runner: Runner,
  master: Dockerode.Container,
  { name, path, lacking }: Extract<Stage, { kind: 'script' }>,
  debug: boolean,
): Promise<boolean> {
  if (lacking.length > 0) {
    return runner.refuse(name, 'script', `it needs formulas that the master does not have: ${lacking.join(', ')}`);
  }
  const { plan, report, signal } = runner.context;
  const lastLines = async (output: Readable): Promise<string> => {
    const lines: string[] = [];
    for await (const line of createInterface({ input: output, crlfDelay: Infinity })) {
      if (line.trim() !== '') report({ type: 'note', subject: MASTER, text: line });
      if (lines.push(line) > KEPT_LINES) lines.shift();
    }
    return lines.join('\n');
  };
  return runner.work(name, plan.nodes[0], 'script', async (): Promise<Outcome> => {
    const args = ['timeout', String(TIMEOUT_SECONDS), 'bash', '-c', LAUNCH, 'bash', AGENT, path];
    const env = {
      BASH_ENV: `${AGENT}/wait_for.bash`,
      CI_DEBUG: debug ? '1' : '0',
      ERASE_ENV: '0',
      CLUSTER_DOMAIN: plan.domain,
    };
    const running = await startExec(master, { args, env, workdir: '/root' }, signal);
    running.stdin.end();
    const [status, stdout, stderr] = await Promise.all([
      running.exited,
      lastLines(running.stdout),
      lastLines(running.stderr),
    ]);
    const failure = status === TIMED_OUT ? 'ran out of time' : `exited with status ${status}`;
    return { failure: status === 0 ? undefined : failure, stdout, stderr };
  });
}
