import { DamagedError } from '../oci/blobs.ts';
import { keyOf } from '../oci/digest.ts';
import { writeImage } from '../oci/manifest.ts';
import { DEFAULT_PATH, hostPlatform, type Image, type Layer, type Platform } from '../oci/model.ts';
import { withStandardLabels } from '../publish/labels.ts';
import { loadRecipe } from '../recipe/load.ts';
import type { Base, Recipe } from '../recipe/recipe.ts';
import { nameImage } from '../store/images.ts';
import { bootstrapRecipe } from './bootstrap.ts';
import { configOf } from './image-config.ts';
import { madeLayer, type MadeLayer } from './made-layer.ts';
import type { BuiltImage, BuiltStep } from './options.ts';
import type { Session } from './session.ts';
import { buildStep } from './step.ts';
import { startRecipe, titleOf } from './step-input.ts';

/** An image before it is labelled and written. */
type Draft = Pick<BuiltImage, 'image' | 'steps'>;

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
    const drafts = new Map<string, Promise<Draft>>();
    const draftOf = (recipe: Recipe, platform: Platform, asParent: boolean): Promise<Draft> => {
      const named =
        !asParent || (!overridden && recipes.some((other) => keyOf(hold(other, platform)) === keyOf(recipe)));
      const key = keyOf([recipe, platform, named]);
      const start = async (): Promise<Draft> => {
        const { from } = recipe;
        const parent =
          from.kind === 'recipe' ? draftOf(from.recipe, platform, true) : outsideBase(session, from, platform);
        return applyRecipe(session, recipe, await parent, named);
      };
      if (!drafts.has(key)) drafts.set(key, start());
      return drafts.get(key) as Promise<Draft>;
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
): Promise<Draft> {
  if (base.kind !== 'bootstrap') {
    return { image: await (await import('./pulled-base.ts')).pulledBase(session, base, platform), steps: [] };
  }
  const made = await madeLayer(session, bootstrapRecipe(session, base, platform));
  return { image: bootstrappedImage(session, base.suite, platform, made), steps: [] };
}

export function bootstrappedImage(session: Session, suite: string, platform: Platform, made: MadeLayer): Image {
  const Env = [`PATH=${DEFAULT_PATH}`];
  const empty = { platform, config: { Env }, layers: [], history: [] };
  return withLayers(session, empty, `bootstrap debian ${suite}`, { layers: [made.layer], madeAt: made.madeAt });
}

export function withLayers(
  { epoch }: Session,
  image: Image,
  title: string,
  { layers, madeAt }: { readonly layers: readonly Layer[]; readonly madeAt: number },
): Image {
  const created = new Date(epoch === undefined ? madeAt : epoch * 1000).toISOString();
  const history = layers.map(() => ({ created, created_by: `bake: ${title}` }));
  return { ...image, created, layers: [...image.layers, ...layers], history: [...image.history, ...history] };
}

async function applyRecipe(session: Session, recipe: Recipe, parent: Draft, named: boolean): Promise<Draft> {
  let { image } = parent;
  let firstStart: readonly string[] | undefined;
  const steps: BuiltStep[] = [...parent.steps];
  if (recipe.steps.length > 0) {
    const run = await startRecipe(session, recipe, named);
    for (const [index, step] of recipe.steps.entries()) {
      const { key, record, cached } = await buildStep({ ...run, step, index, parent: image });
      image = withLayers(session, image, titleOf(step), record);
      firstStart = record.firstStart;
      steps.push({ title: titleOf(step), cached, layers: record.layers, states: record.states, record: key });
    }
  }
  return { image: { ...image, config: configOf(recipe, image.config, firstStart) }, steps };
}

async function finish(session: Session, recipe: Recipe, draft: Draft): Promise<BuiltImage> {
  const image = withStandardLabels(draft.image, recipe);
  return { recipe, image, steps: draft.steps, manifest: await writeImage(session.store.blobs, image) };
}
