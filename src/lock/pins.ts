import type { BuiltImage } from '../build/options.ts';
import type { Session } from '../build/session.ts';
import type { Platform } from '../oci/model.ts';
import { lineage } from '../recipe/lineage.ts';
import type { Recipe } from '../recipe/recipe.ts';
import { saltRuntime } from '../salt/runtime.ts';
import { imageInventory } from '../sbom/inventory.ts';
import { inputsOf, type Inputs } from './inputs.ts';
import type { Pins } from './lock-file.ts';

type Section = Exclude<keyof Pins, 'requests'>;

/** The pins that are known before a build. */
export function inputPins({ base, formulas }: Inputs): Pick<Pins, 'base' | 'formulas'> {
  return {
    base: base ? { [base.reference ?? 'local']: base.digest } : {},
    formulas: Object.fromEntries(formulas.map(({ recipe, name, commit }) => [`${recipe}/${name}`, commit])),
  };
}

export async function pinsOf(session: Session, { recipe, image }: BuiltImage): Promise<Pick<Pins, Section>> {
  // A Python package can be in several environments, at several versions.
  const versions = new Map<string, Set<string>>();
  for (const { type, name, version } of (await imageInventory(session.store, image)).packages) {
    versions.set(`${type}/${name}`, (versions.get(`${type}/${name}`) ?? new Set<string>()).add(version));
  }
  return {
    ...inputPins(await inputsOf(session, recipe, image.platform)),
    packages: Object.fromEntries([...versions].map(([name, all]) => [name, [...all].sort().join(', ')])),
    extensions: await extensionPins(session, recipe, image.platform),
  };
}

/** The wheels that `salt.extensions` adds to the runtime of the recipe and of each parent, dependencies included. */
async function extensionPins(session: Session, recipe: Recipe, platform: Platform): Promise<Record<string, string>> {
  const pins: Record<string, string> = {};
  for (const { name, salt, steps } of lineage(recipe)) {
    if (salt.extensions.length === 0 || steps.length === 0) continue;
    const { mounts } = await saltRuntime(session, salt, platform);
    const layers = mounts.flatMap((mount) =>
      mount.kind === 'layer' && mount.target === '/.bake/extensions' ? mount.layer : [],
    );
    const { packages } = await imageInventory(session.store, { layers });
    // Deeper ones are copies that a wheel carries, and that pip does not install.
    for (const wheel of packages.filter(({ path }) => /^\/[^/]+-info(\/|$)/.test(path))) {
      pins[`${name}/${wheel.name}`] = wheel.version;
    }
  }
  return pins;
}

const NOUNS: Record<Section, string> = {
  base: 'base',
  formulas: 'formula',
  extensions: 'extension',
  packages: 'package',
};

/** A line for each difference, in the sections that both have. */
export function driftBetween(locked: Pins, found: Partial<Pins>): string[] {
  return (Object.keys(NOUNS) as Section[]).flatMap((section) => {
    if (!locked[section] || !found[section]) return [];
    const was = new Map(Object.entries(locked[section]));
    const now = new Map(Object.entries(found[section]));
    return [...new Set([...was.keys(), ...now.keys()])]
      .filter((name) => was.get(name) !== now.get(name))
      .map((name) => `${NOUNS[section]} ${name}: locked ${was.get(name) ?? 'none'}, found ${now.get(name) ?? 'none'}`);
  });
}
