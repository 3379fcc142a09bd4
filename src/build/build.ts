import { DamagedError } from '../oci/blobs.ts';
import { keyOf } from '../oci/digest.ts';
import { writeImage } from '../oci/manifest.ts';
import { hostPlatform, type Platform } from '../oci/model.ts';
import { withStandardLabels } from '../publish/labels.ts';
import { loadRecipe } from '../recipe/load.ts';
import type { Base, Recipe } from '../recipe/recipe.ts';
import { nameImage } from '../store/images.ts';
import { bootstrapRecipe } from './bootstrap.ts';
import { afterStep, bootstrappedImage, configured, draftOn, type Draft } from './draft.ts';
import { madeLayer } from './made-layer.ts';
import type { BuiltImage, BuiltStep } from './options.ts';
import type { Session } from './session.ts';
import { buildStep } from './step.ts';
import { startRecipe, stepInput, titleOf } from './step-input.ts';

/** A recipe's image before it is labelled and written. */
type Applied = Draft & Pick<BuiltImage, 'steps'>;

/** Each attempt drops the damaged blob or snapshot that it met. */
const DAMAGE_ATTEMPTS = 4;

export async function repairingDamage<T>(session: Session, job: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await job();
    } catch (error) {
      if (!(error instanceof DamagedError) || attempt === DAMAGE_ATTEMPTS) throw error;
      session.report({ type: 'note', subject: 'store', text: `${error.message}; making it again` });
    }
  }
}

/**
 * Builds recipes side by side, each parent once. A recipe given as data is not named in the store.
 * `hold` gives what to build in a recipe's place, for a lock.
 */
export function buildRecipes(
  session: Session,
  wanted: readonly (string | Recipe)[],
  hold: (recipe: Recipe, platform: Platform) => Recipe = (recipe) => recipe,
): Promise<BuiltImage[]> {
  const { project, options } = session;
  const recipes = wanted.map((item) => (typeof item === 'string' ? loadRecipe(project, item, options) : item));
  const platforms = options.platforms?.length ? options.platforms : [hostPlatform()];
  // A named recipe that is also another's parent is one build, unless an override sets the two apart.
  const overridden = [options.pillar, options.set, Object.keys(options.secrets ?? {})].some((list) => list?.length);

  return repairingDamage(session, async () => {
    const drafts = new Map<string, Promise<Applied>>();
    const draftOf = (recipe: Recipe, platform: Platform, asParent: boolean): Promise<Applied> => {
      const named =
        !asParent || (!overridden && recipes.some((other) => keyOf(hold(other, platform)) === keyOf(recipe)));
      const key = keyOf([recipe, platform, named]);
      const start = async (): Promise<Applied> => {
        const { from } = recipe;
        const parent =
          from.kind === 'recipe' ? draftOf(from.recipe, platform, true) : outsideBase(session, from, platform);
        return applyRecipe(session, recipe, await parent, named);
      };
      if (!drafts.has(key)) drafts.set(key, start());
      return drafts.get(key) as Promise<Applied>;
    };
    const builds = recipes.flatMap((recipe, index) =>
      platforms.map(async (platform) => {
        const held = hold(recipe, platform);
        const built = await finish(session, held, await draftOf(held, platform, false));
        const { created, layers } = built.image;
        const { name, file } = recipe;
        if (wanted[index] === name)
          nameImage(session.store, { name, file, platform, created, layers, manifest: built.manifest });
        return built;
      }),
    );
    // No build is left running when another fails.
    await Promise.allSettled(builds);
    return Promise.all(builds);
  });
}

async function outsideBase(
  session: Session,
  base: Exclude<Base, { kind: 'recipe' }>,
  platform: Platform,
): Promise<Applied> {
  if (base.kind !== 'bootstrap') {
    return { ...draftOn(await (await import('./pulled-base.ts')).pulledBase(session, base, platform)), steps: [] };
  }
  const made = await madeLayer(session, bootstrapRecipe(session, base, platform));
  return { ...draftOn(bootstrappedImage(session, base.suite, platform, made)), steps: [] };
}

async function applyRecipe(session: Session, recipe: Recipe, parent: Applied, named: boolean): Promise<Applied> {
  let draft: Draft = parent;
  let firstStart: readonly string[] | undefined;
  const steps: BuiltStep[] = [...parent.steps];
  if (recipe.steps.length > 0) {
    const run = await startRecipe(session, recipe, named);
    for (const [index, step] of recipe.steps.entries()) {
      const { key, record, cached } = await buildStep(stepInput(run, index, draft));
      draft = afterStep(session, draft, titleOf(step), record);
      firstStart = record.firstStart;
      steps.push({ title: titleOf(step), cached, layers: record.layers, states: record.states, record: key });
    }
  }
  return { ...configured(draft, recipe, firstStart), steps };
}

async function finish(session: Session, recipe: Recipe, draft: Applied): Promise<BuiltImage> {
  const image = withStandardLabels(draft.image, recipe);
  return { recipe, image, steps: draft.steps, manifest: await writeImage(session.store.blobs, image) };
}
