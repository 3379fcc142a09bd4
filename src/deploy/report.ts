import { writeJunit } from '../check/junit.ts';
import type { CheckResult } from '../check/run.ts';
import { FailedError } from '../errors.ts';
import { outputTail } from '../progress/format.ts';
import { writeResultFile } from '../result-file.ts';
import type { DeployOptions } from './options.ts';
import type { PlanSummary } from './plan.ts';
import type { ActionResult } from './stages/runner.ts';

const SHOWN_LINES = 15;

export interface DeployReport extends PlanSummary {
  readonly format: 1;
  readonly outcome: 'done' | 'failed';
  /** How many states changed something. A deployment that has converged has none. */
  readonly changed: number;
  readonly results: readonly ActionResult[];
  readonly tests: readonly CheckResult[];
}

/** A stage or a test failed. The deployment is still up. */
export class DeployFailedError extends FailedError {
  constructor(
    readonly report: DeployReport,
    hint: string,
  ) {
    super(describeFailedDeploy(report), { hint });
  }
}

export function reportOf(
  plan: PlanSummary,
  results: readonly ActionResult[],
  tests: readonly CheckResult[],
): DeployReport {
  const failed = [...results, ...tests].some(({ failure }) => failure !== undefined);
  const changed = results.flatMap(({ states = [] }) => states).filter(({ outcome }) => outcome === 'changed').length;
  return { format: 1, ...plan, outcome: failed ? 'failed' : 'done', changed, results, tests };
}

export function writeReports(report: DeployReport, { reportFile, junitFile }: DeployOptions): void {
  if (reportFile) writeResultFile(reportFile, `${JSON.stringify(report, null, 2)}\n`);
  if (!junitFile) return;
  writeJunit(junitFile, [
    ...report.results.map((result) => ({ ...result, subject: result.stage, name: `${result.node}: ${result.action}` })),
    ...report.tests.map((test) => ({ ...test, subject: 'tests', name: `${test.subject}: ${test.name}` })),
  ]);
}

function describeFailedDeploy({ results, tests }: DeployReport): string {
  const failures = [
    ...results.map(({ stage, node, action, ...rest }) => ({
      ...rest,
      what: `stage ${stage} failed on ${node}: ${action}`,
    })),
    ...tests.map(({ subject, name, ...rest }) => ({ ...rest, what: `test "${name}" failed on ${subject}` })),
  ].filter(({ failure }) => failure !== undefined);
  const indented = (text = ''): string[] => outputTail(text, SHOWN_LINES).map((line) => `  ${line}`);
  return failures
    .flatMap(({ what, failure = '', stdout, stderr }) => {
      const [first, ...more] = failure.split('\n');
      return [`${what}: ${first}`, ...[more.join('\n'), stdout, stderr].flatMap((text) => indented(text))];
    })
    .join('\n');
}
