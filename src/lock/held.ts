// A recipe as the lock holds it: each name that can move gives way to what it stood for.
import type { OutsideBase } from '../build/pulled-base.ts';
import { keyOf, isDigest } from '../oci/digest.ts';
import { lineage } from '../recipe/lineage.ts';
import type { Formula, Recipe } from '../recipe/recipe.ts';
import type { Pins } from './lock-file.ts';

const requestOf = (asked: unknown): string => keyOf(asked).slice(0, 16);

/** Hashes of what the recipes ask for. Once a recipe asks for something else, the locked answer must not be used. */
export function requestsOf(recipe: Recipe): Record<string, string> {
  const requests: Record<string, string> = {};
  for (const { name, formulas, salt } of lineage(recipe)) {
    if (salt.extensions.length > 0) requests[name] = requestOf([salt.version, salt.extensions]);
    for (const formula of formulas) {
      if ('git' in formula) requests[`${name}/${formula.name}`] = requestOf([formula.git, formula.rev]);
    }
  }
  return requests;
}

/** The recipe and its parents, with the locked base digest, formula commits and versions of Salt's extensions. */
export function heldTo(pins: Pins, recipe: Recipe): Recipe {
  const { name, salt } = recipe;
  const requests = requestsOf(recipe);
  const stillAsked = (key: string): boolean => key in requests && requests[key] === pins.requests?.[key];
  const heldFormula = (formula: Formula): Formula => {
    const key = `${name}/${formula.name}`;
    const commit = stillAsked(key) && pins.formulas[key];
    return commit && 'git' in formula ? { ...formula, rev: commit } : formula;
  };
  const versions = Object.entries((stillAsked(name) && pins.extensions) || {})
    .filter(([key]) => key.startsWith(`${name}/`))
    .map(([key, version]) => `${key.slice(name.length + 1)}==${version}`);
  return {
    ...recipe,
    from: heldBase(pins, recipe.from),
    formulas: recipe.formulas.map(heldFormula),
    salt: { ...salt, extensions: [...salt.extensions, ...versions] },
  };
}

/** Only a registry can be asked for an earlier image. */
function heldBase(pins: Pins, base: Recipe['from']): Recipe['from'] | OutsideBase {
  if (base.kind === 'recipe') return { ...base, recipe: heldTo(pins, base.recipe) };
  const lockedDigest = base.kind === 'registry' && pins.base[base.reference];
  return lockedDigest && isDigest(lockedDigest) ? { ...base, lockedDigest } : base;
}
