import { checkPublishOptions, publish, type PublishOptions } from '../publish/publish.ts';
import { namedOrAll } from '../recipe/load.ts';
import type { Recipe } from '../recipe/recipe.ts';
import { buildRecipes, repairingDamage } from './build.ts';
import type { BuildOptions, BuiltImage } from './options.ts';
import { withSession } from './session.ts';

/** Builds the named recipes, or all of the project's, and sends them where the options say. */
export function build(names: readonly (string | Recipe)[], options: BuildOptions & PublishOptions = {}): Promise<BuiltImage[]> {
  return withSession(options, (session) => {
    const wanted = namedOrAll(session.project, names);
    checkPublishOptions(options, wanted.map((item) => (typeof item === 'string' ? item : item.name)));
    return repairingDamage(session, async () => {
      const built = await buildRecipes(session, wanted);
      await publish(session, built, options);
      return built;
    });
  });
}
