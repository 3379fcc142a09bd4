import { FailedError } from '../errors.ts';
import type { RunConfig } from '../oci/model.ts';
import { inheritConfig } from '../recipe/config.ts';
import type { Recipe } from '../recipe/recipe.ts';

const FIRST_START = '/usr/local/lib/bake/first-start';
export const INIT = '/usr/local/sbin/bake-init';

/**
 * The recipe's config over its parent's, with bake's own programs before the entrypoint where the image
 * needs them. `firstStart` is what the last step says must be made at first start, if the recipe has steps.
 */
export function configOf(recipe: Recipe, parent: RunConfig, firstStart: readonly string[] | undefined): RunConfig {
  const inherited = parent.Entrypoint ?? [];
  const bare = inherited.filter((word, index) => index > 1 || (word !== FIRST_START && word !== INIT));
  // Under `init`, a parent's command would run beside its own service, or end the container when it exits.
  const base = recipe.init ? { ...parent, Entrypoint: [], Cmd: [] } : { ...parent, Entrypoint: bare };
  const { Entrypoint = [], Cmd = [], ...config } = inheritConfig(base, recipe.config);
  const init = recipe.init || (inherited.includes(INIT) && !recipe.config.Entrypoint);
  const makesKeys = firstStart ? firstStart.length > 0 : inherited[0] === FIRST_START;
  if (makesKeys && !/^(root|0)?(:|$)/.test(config.User ?? '')) {
    const what = firstStart?.join(', ') ?? 'keys';
    throw new FailedError(
      `${recipe.name}: the image makes ${what} at its first start, which user ${config.User} may not`,
      {
        hint:
          'Run it as root and drop privileges in the entrypoint; or remove the keys with file.absent; ' +
          'or list them under keep, so that every container has the same ones.',
      },
    );
  }
  const entrypoint = [...(makesKeys ? [FIRST_START] : []), ...(init ? [INIT] : []), ...Entrypoint];
  return { ...config, ...(entrypoint.length > 0 && { Entrypoint: entrypoint }), ...(Cmd.length > 0 && { Cmd }) };
}
