import { buildRecipes } from '../build/build.ts';
import type { BuildOptions } from '../build/options.ts';
import { withSession } from '../build/session.ts';
import { formatPlatform } from '../oci/manifest.ts';
import { namedOrAll } from '../recipe/load.ts';
import { requestsOf } from './held.ts';
import { lockPath, readLock, writeLock, type Lock } from './lock-file.ts';
import { pinsOf } from './pins.ts';

/**
 * Builds the named recipes, or all of the project's, and writes what they were made from into bake.lock.
 * The entries of other recipes and platforms stay.
 */
export function lock(names: readonly string[], options: BuildOptions = {}): Promise<{ file: string; recipes: Lock }> {
  return withSession(options, async (session) => {
    const file = lockPath(session.project);
    readLock(file); // A broken file fails now, and not after the build.
    const images = await buildRecipes(session, namedOrAll(session.project, names));
    const pins = await Promise.all(images.map((built) => pinsOf(session, built)));
    return session.store.exclusively(`lock ${file}`, session.signal, async () => {
      const recipes = readLock(file) ?? {};
      for (const [index, { recipe, image }] of images.entries()) {
        const entry = { ...pins[index]!, requests: requestsOf(recipe) };
        recipes[recipe.name] = { ...recipes[recipe.name], [formatPlatform(image.platform)]: entry };
      }
      await writeLock(file, recipes);
      return { file, recipes };
    });
  });
}
