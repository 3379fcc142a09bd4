import { hostPlatform } from '../oci/model.ts';
import { loadRecipe } from '../recipe/load.ts';
import type { Recipe } from '../recipe/recipe.ts';
import { bootstrapRecipe } from './bootstrap.ts';
import { afterStep, bootstrappedImage, configured, draftOn, type Draft } from './draft.ts';
import { findMadeLayer } from './made-layer.ts';
import type { BuildOptions } from './options.ts';
import { pulledBase } from './pulled-base.ts';
import { withSession, type Session } from './session.ts';
import { withRunner } from './step.ts';
import { decide } from './step-cache.ts';
import { startRecipe, stepInput, titleOf } from './step-input.ts';

export interface PlannedStep {
  readonly recipe: string;
  readonly step: string;
  /** `maybe`: it is skipped if the steps before it give the same files as last time. */
  readonly runs: 'yes' | 'no' | 'maybe';
  readonly reason?: string;
}

/** What a build would do, parents first. It applies no state. */
export function plan(name: string, options: BuildOptions = {}): Promise<PlannedStep[]> {
  return withSession(options, async (session) => {
    const steps: PlannedStep[] = [];
    await planRecipe(session, loadRecipe(session.project, name, options), true, steps);
    return steps;
  });
}

/** Adds to `planned`, and gives the recipe's image if all of it is cached. */
async function planRecipe(
  session: Session,
  recipe: Recipe,
  named: boolean,
  planned: PlannedStep[],
): Promise<Draft | undefined> {
  let draft = await planBase(session, recipe, planned);
  const run = await startRecipe(session, recipe, named);
  let firstStart: readonly string[] | undefined;
  for (const [index, step] of recipe.steps.entries()) {
    const names = { recipe: recipe.name, step: titleOf(step) };
    if (!draft) {
      planned.push(
        run.noCache
          ? { ...names, runs: 'yes', reason: '--no-cache' }
          : { ...names, runs: 'maybe', reason: 'a step before it runs' },
      );
      continue;
    }
    const input = stepInput(run, index, draft);
    const decision = await withRunner(input, (runner) => decide(input, async () => (await runner()).pillar()));
    if ('miss' in decision) {
      planned.push({ ...names, runs: 'yes', reason: decision.miss });
      draft = undefined;
      continue;
    }
    const record = 'hit' in decision ? decision.hit.record : decision.renewed;
    planned.push({ ...names, runs: 'no' });
    draft = afterStep(session, draft, names.step, record);
    firstStart = record.firstStart;
  }
  return draft && configured(draft, recipe, firstStart);
}

async function planBase(session: Session, { name, from }: Recipe, planned: PlannedStep[]): Promise<Draft | undefined> {
  const platform = session.options.platforms?.[0] ?? hostPlatform();
  if (from.kind === 'recipe') return planRecipe(session, from.recipe, false, planned);
  if (from.kind !== 'bootstrap') return draftOn(await pulledBase(session, from, platform));
  const made = findMadeLayer(session, bootstrapRecipe(session, from, platform));
  const names = { recipe: name, step: `bootstrap debian ${from.suite}` };
  planned.push(
    made
      ? { ...names, runs: 'no' }
      : { ...names, runs: 'yes', reason: session.options.refresh ? '--refresh' : 'first build' },
  );
  return made && draftOn(bootstrappedImage(session, from.suite, platform, made));
}
