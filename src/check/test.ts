import { buildRecipes } from '../build/build.ts';
import type { BuildOptions, BuiltImage } from '../build/options.ts';
import { withSession, type Session } from '../build/session.ts';
import { FailedError, UsageError } from '../errors.ts';
import type { StateResult } from '../progress/events.ts';
import type { Mask } from '../progress/mask.ts';
import { namedOrAll } from '../recipe/load.ts';
import { checkImage } from './image.ts';
import type { CheckResult } from './run.ts';

export interface TestOptions extends BuildOptions {
  /** Also apply the steps again to the finished image, which must change nothing. */
  readonly reapply?: boolean | undefined;
  /** Set over the image's environment. */
  readonly env?: Readonly<Record<string, string>> | undefined;
}

/** Builds recipes if need be, and runs their tests. A failed test is a result, not an error. */
export function test(names: readonly string[], options: TestOptions = {}): Promise<CheckResult[]> {
  return withSession(options, async (session) => {
    const results: CheckResult[] = [];
    for (const built of await buildRecipes(session, namedOrAll(session.project, names))) {
      const { name: subject, tests } = built.recipe;
      if (tests.length === 0) session.report({ type: 'note', subject, text: 'has no tests' });
      results.push(...(await checkImage(session, built, { env: options.env, network: options.network })));
      if (options.reapply) results.push(await checkSecondApply(session, built));
    }
    if (results.length > 0) return results.map((result) => withoutSecrets(result, session.mask));
    throw new UsageError('there is no test to run', {
      hint: 'Add `tests: [{name: NAME, run: COMMAND}]` to the recipe, or use --reapply.',
    });
  });
}

function withoutSecrets(result: CheckResult, mask: Mask): CheckResult {
  const hide = (text: string | undefined): string | undefined => text && mask.text(text);
  return { ...result, failure: hide(result.failure), stdout: hide(result.stdout), stderr: hide(result.stderr) };
}

async function checkSecondApply(session: Session, built: BuiltImage): Promise<CheckResult> {
  const { reapply } = await import('../build/reapply.ts');
  const started = performance.now();
  const result = (failure?: string, stdout?: string): CheckResult => {
    const milliseconds = Math.round(performance.now() - started);
    return { subject: built.recipe.name, name: 'a second apply changes nothing', milliseconds, failure, stdout };
  };
  try {
    const states = (await reapply(session, built)).filter(isChange);
    if (states.length === 0) return result();
    const lines = states.map((state) => `${state.outcome}: ${state.id} (${state.function} in ${state.sls})`);
    return result(`${states.length} of its states changed again`, lines.join('\n'));
  } catch (error) {
    if (error instanceof FailedError) return result('it failed', error.message);
    throw error;
  }
}

/** Every step ends by stopping its services, so starting one again is no change to the image. */
function isChange(state: StateResult): boolean {
  return state.outcome === 'failed' || (state.outcome === 'changed' && state.function !== 'service.running');
}
