import type Dockerode from 'dockerode';
import { buildRecipes } from '../../build/build.ts';
import { INIT } from '../../build/image-config.ts';
import type { BuiltImage } from '../../build/options.ts';
import type { Session } from '../../build/session.ts';
import { asking, unlessMissing } from '../../engine/docker/daemon.ts';
import { loadImage } from '../../engine/docker/load.ts';
import { UsageError } from '../../errors.ts';
import { keyOf } from '../../oci/digest.ts';
import { task } from '../../progress/events.ts';
import { lineage } from '../../recipe/lineage.ts';
import { loadRecipe, recipeFromText } from '../../recipe/load.ts';
import type { Recipe } from '../../recipe/recipe.ts';
import { MASTER, type Plan } from '../plan.ts';

export interface NodeImage {
  /** The daemon's id. */
  readonly id: string;
  /** What the container runs. */
  readonly command: readonly string[];
}

/** Each node's recipe, by node name. A node runs the service manager, which is added to an image that lacks it. */
export function nodeRecipes(project: string, plan: Plan): Map<string, Recipe> {
  const recipes = new Map<string, Recipe>();
  const recipeFor = (image: string, role: string): Recipe => {
    const recipe = loadRecipe(project, image);
    const family = lineage(recipe);
    // An image from a registry may be a salt-minion that was pushed, so only one that bake bootstraps can be judged.
    if (family[0]?.from.kind === 'bootstrap' && !family.some(({ name }) => name === role)) {
      throw new UsageError(`the image ${image} is not a ${role}`, { hint: `Start its recipe with "from: ${role}".` });
    }
    if (role === 'salt-master' || family.some(({ init }) => init)) return recipe;
    return recipeFromText(project, `${image}-node`, JSON.stringify({ from: image, init: true }));
  };
  return new Map(
    plan.nodes.map(({ name, image }) => {
      const role = name === MASTER ? 'salt-master' : 'salt-minion';
      const recipe = recipes.get(`${role} ${image}`) ?? recipeFor(image, role);
      recipes.set(`${role} ${image}`, recipe);
      return [name, recipe];
    }),
  );
}

/** Builds the recipes, and gives the daemon those that it does not have. */
export async function nodeImages(
  session: Session,
  docker: Dockerode,
  recipes: ReadonlyMap<string, Recipe>,
): Promise<Map<string, NodeImage>> {
  const distinct = [...new Set(recipes.values())];
  const images = new Map<string, NodeImage>();
  // One at a time, so that layers which they share are sent once.
  for (const [index, built] of (await buildRecipes(session, distinct)).entries()) {
    const id = await load(session, docker, built);
    for (const [node, recipe] of recipes) {
      if (recipe === distinct[index]) images.set(node, { id, command: commandOf(built, node) });
    }
  }
  return images;
}

async function load({ store, report, signal }: Session, docker: Dockerode, built: BuiltImage): Promise<string> {
  const { layers, config } = built.image;
  // Labels name the project's commit, and a new commit alone must not replace every node.
  const content = keyOf([layers.map(({ diffId }) => diffId), { ...config, Labels: undefined }]);
  const tag = `localhost/bake-node:${content.slice(0, 32)}`;
  const present = await asking('look for an image', () => unlessMissing(docker.getImage(tag).inspect()));
  const send = (): Promise<string> => loadImage(docker, store.blobs, built.image, [tag], signal);
  return present?.Id ?? task(report, { subject: built.recipe.name, task: 'load' }, send);
}

/** On a node the minion is a service, so what follows the service manager in the entrypoint would be a second one. */
function commandOf({ image: { config } }: BuiltImage, node: string): string[] {
  const command = [...(config.Entrypoint ?? []), ...(config.Cmd ?? [])];
  return node === MASTER || !command.includes(INIT) ? command : command.slice(0, command.indexOf(INIT) + 1);
}
