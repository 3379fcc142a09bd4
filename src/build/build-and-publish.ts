import { checkPublishOptions, publish, type PublishOptions } from '../publish/publish.ts';
import { namedOrAll } from '../recipe/load.ts';
import type { Recipe } from '../recipe/recipe.ts';
import { buildRecipes, repairingDamage } from './build.ts';
import { cachePlaces, type CacheOptions } from './cache-export/options.ts';
import type { BuildOptions, BuiltImage } from './options.ts';
import { withSession } from './session.ts';

/** What happens before and after a build. */
export interface PipelineOptions extends PublishOptions, CacheOptions {
  /** Fail if a base, a formula or a package differs from the project's bake.lock. */
  readonly locked?: boolean | undefined;
}

/** Builds the named recipes, or all of the project's, and sends them where the options say. */
export function build(
  names: readonly (string | Recipe)[],
  options: BuildOptions & PipelineOptions = {},
): Promise<BuiltImage[]> {
  return withSession(options, async (session) => {
    const wanted = namedOrAll(session.project, names);
    const wantedNames = wanted.map((item) => (typeof item === 'string' ? item : item.name));
    checkPublishOptions(options, wantedNames);
    const caches = cachePlaces(options, wantedNames);
    const buildAll = options.locked ? (await import('../lock/locked.ts')).buildLocked : buildRecipes;
    for (const place of caches.from) await (await import('./cache-export/import.ts')).importCache(session, place);
    return repairingDamage(session, async () => {
      const built = await buildAll(session, wanted);
      if (caches.to.length > 0) await (await import('./cache-export/export.ts')).exportCache(session, caches.to, built);
      await publish(session, built, options);
      return built;
    });
  });
}
