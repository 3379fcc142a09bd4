import { setTimeout as sleep } from 'node:timers/promises';
import { FailedError } from '../errors.ts';
import type { Report } from '../progress/events.ts';
import { outputTail } from '../progress/format.ts';
import type { Check } from '../recipe/recipe.ts';

export interface CommandOutput {
  readonly exitCode: number;
  readonly stdout: string;
  readonly stderr: string;
}

/** One test, or anything else that belongs in a test report. */
export interface CheckResult {
  /** The recipe or node. */
  readonly subject: string;
  readonly name: string;
  readonly milliseconds: number;
  /** Why it failed, in one line. Absent if it passed. */
  readonly failure?: string | undefined;
  readonly stdout?: string | undefined;
  readonly stderr?: string | undefined;
}

export interface CheckTarget {
  readonly subject: string;
  /** Runs a command there. The runner stops waiting for it when `signal` aborts. */
  readonly execute: (args: readonly string[], signal: AbortSignal) => Promise<CommandOutput>;
  /** False when nothing is still starting, so that a failure is final. Default: always true. */
  readonly worthRetrying?: () => boolean;
  readonly report?: Report | undefined;
  readonly signal?: AbortSignal | undefined;
}

const DEFAULT_TIMEOUT_SECONDS = 60;
const LONGEST_PAUSE_MS = 1000;
const SHOWN_LINES = 20;

/** Runs a check until it passes or its timeout is over, since services take a while to come up. */
export async function runCheck(check: Check, target: CheckTarget): Promise<CheckResult> {
  const { subject, report, signal } = target;
  const task = `test ${check.name}`;
  const seconds = check.timeout ?? DEFAULT_TIMEOUT_SECONDS;
  const started = performance.now();
  const elapsed = (): number => Math.round(performance.now() - started);
  report?.({ type: 'task-start', subject, task });
  let last = await attempt(check, target, seconds);
  for (let pause = 100; last.failure !== undefined; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
    if (elapsed() + pause > seconds * 1000 || target.worthRetrying?.() === false) break;
    await sleep(pause, undefined, { signal });
    last = await attempt(check, target, seconds);
  }
  const milliseconds = elapsed();
  report?.({ type: 'task-end', subject, task, outcome: last.failure === undefined ? 'done' : 'failed', milliseconds });
  return { subject, name: check.name, milliseconds, ...last };
}

/** Throws if any result is a failure, with the end of its output. */
export function requirePassed(results: readonly CheckResult[], hint?: string): void {
  const failed = results.filter(({ failure }) => failure !== undefined);
  if (failed.length === 0) return;
  const lines = failed.flatMap(({ subject, name, failure, stdout, stderr }) => [
    `${subject}: ${name}: ${failure}`,
    ...tail('stdout', stdout),
    ...tail('stderr', stderr),
  ]);
  throw new FailedError([`${failed.length} of ${results.length} tests failed`, ...lines].join('\n'), { hint });
}

async function attempt(
  check: Check,
  { execute, signal }: CheckTarget,
  seconds: number,
): Promise<Pick<CheckResult, 'failure' | 'stdout' | 'stderr'>> {
  const over = new AbortController();
  try {
    const output = await Promise.race([
      sleep(seconds * 1000, undefined, { signal: signal ? AbortSignal.any([signal, over.signal]) : over.signal }),
      execute(['/bin/sh', '-c', check.run], over.signal),
    ]);
    if (!output) return { failure: `still running, or holding its output open, after ${seconds} s` };
    return { failure: failureOf(check, output), stdout: output.stdout, stderr: output.stderr };
  } finally {
    over.abort();
  }
}

function failureOf(check: Check, { exitCode, stdout }: CommandOutput): string | undefined {
  if (exitCode !== 0) return `exited with status ${exitCode}`;
  return stdout.includes(check.stdout ?? '') ? undefined : `its output lacks ${JSON.stringify(check.stdout)}`;
}

function tail(stream: string, text = ''): string[] {
  return outputTail(text, SHOWN_LINES).map((line) => `  ${stream}: ${line}`);
}
