import { buildRecipes } from '../build/build.ts';
import type { BuiltImage } from '../build/options.ts';
import type { Session } from '../build/session.ts';
import { FailedError, UsageError } from '../errors.ts';
import { formatPlatform } from '../oci/manifest.ts';
import { hostPlatform, type Platform } from '../oci/model.ts';
import { loadRecipe } from '../recipe/load.ts';
import type { Recipe } from '../recipe/recipe.ts';
import { heldTo } from './held.ts';
import { inputsOf } from './inputs.ts';
import { lockPath, readLock, type Lock, type Pins } from './lock-file.ts';
import { driftBetween, inputPins, pinsOf } from './pins.ts';

function lockedPins(lock: Lock, name: string, platform: Platform): Pins {
  const pins = lock[name]?.[formatPlatform(platform)];
  if (pins) return pins;
  throw new UsageError(`bake.lock has no entry for ${name} on ${formatPlatform(platform)}`, {
    hint: `Run \`bake lock ${name}\`, with the same --platform.`,
  });
}

function refuseDrift(name: string, drift: readonly string[]): void {
  if (drift.length === 0) return;
  throw new FailedError([`${name} has drifted from bake.lock:`, ...drift].join('\n  '), {
    hint:
      `To accept what is current, run \`bake lock --refresh ${name}\`. ` +
      "If the lock's packages are newer than this store's, build with --refresh.",
  });
}

/**
 * Builds from the locked bases, formulas and extensions, and fails unless the images match the lock. `--refresh` builds
 * from what is current instead. A base or formula that differs fails before any step runs.
 */
export async function buildLocked(session: Session, wanted: readonly (string | Recipe)[]): Promise<BuiltImage[]> {
  const { project, options } = session;
  const { platforms, refresh } = options;
  const lock = readLock(lockPath(project));
  if (!lock) {
    throw new UsageError(`--locked needs ${lockPath(project)}`, { hint: 'Run `bake lock`, and commit the file.' });
  }
  const hold = (recipe: Recipe, platform: Platform): Recipe =>
    refresh ? recipe : heldTo(lockedPins(lock, recipe.name, platform), recipe);
  for (const item of wanted) {
    const recipe = typeof item === 'string' ? loadRecipe(project, item, options) : item;
    for (const platform of platforms?.length ? platforms : [hostPlatform()]) {
      const locked = lockedPins(lock, recipe.name, platform);
      const inputs = await inputsOf(session, hold(recipe, platform), platform, refresh);
      refuseDrift(recipe.name, driftBetween(locked, inputPins(inputs)));
    }
  }
  const images = await buildRecipes(session, wanted, hold);
  for (const built of images) {
    const { name } = built.recipe;
    refuseDrift(name, driftBetween(lockedPins(lock, name, built.image.platform), await pinsOf(session, built)));
  }
  return images;
}
