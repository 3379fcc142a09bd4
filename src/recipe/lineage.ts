import type { Recipe } from './recipe.ts';

/** A recipe's ancestors, oldest first, and then the recipe. */
export function lineage(recipe: Recipe): Recipe[] {
  return [...(recipe.from.kind === 'recipe' ? lineage(recipe.from.recipe) : []), recipe];
}
