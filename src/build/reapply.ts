import { task, type StateResult } from '../progress/events.ts';
import { draftOn } from './draft.ts';
import type { BuiltImage } from './options.ts';
import type { Session } from './session.ts';
import { withRunner } from './step.ts';
import { startRecipe, stepInput, titleOf } from './step-input.ts';

/** Applies each of the recipe's steps once more, on the finished image, and keeps no layer. */
export async function reapply(session: Session, { recipe, image }: BuiltImage): Promise<StateResult[]> {
  const run = await startRecipe(session, recipe, true);
  const results: StateResult[] = [];
  for (const [index, step] of recipe.steps.entries()) {
    const { states } = await task(session.report, { subject: recipe.name, task: `${titleOf(step)}, again` }, () =>
      withRunner(stepInput(run, index, draftOn(image)), async (runner) => (await runner()).apply()),
    );
    results.push(...states);
  }
  return results;
}
