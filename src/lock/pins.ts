import type { BuiltImage } from '../build/options.ts';
import type { TransferSession } from '../publish/release.ts';
import { imageInventory } from '../sbom/inventory.ts';
import { inputsOf, type Inputs } from './inputs.ts';
import type { Pins } from './lock-file.ts';

/** The pins that are known before a build. */
export function inputPins({ base, formulas }: Inputs): Omit<Pins, 'packages'> {
  return {
    base: base ? { [base.reference ?? 'local']: base.digest } : {},
    formulas: Object.fromEntries(formulas.map(({ recipe, name, commit }) => [`${recipe}/${name}`, commit])),
  };
}

export async function pinsOf(session: TransferSession, { recipe, image }: BuiltImage): Promise<Pins> {
  // A Python package can be in several environments, at several versions.
  const versions = new Map<string, Set<string>>();
  for (const { type, name, version } of (await imageInventory(session.store, image)).packages) {
    versions.set(`${type}/${name}`, (versions.get(`${type}/${name}`) ?? new Set<string>()).add(version));
  }
  const packages = Object.fromEntries([...versions].map(([name, all]) => [name, [...all].sort().join(', ')]));
  return { ...inputPins(await inputsOf(session, recipe, image.platform)), packages };
}

const NOUNS = { base: 'base', formulas: 'formula', packages: 'package' } as const;

/** A line for each difference, in the sections that `found` has. */
export function driftBetween(locked: Pins, found: Partial<Pins>): string[] {
  return (Object.keys(found) as (keyof Pins)[]).flatMap((section) => {
    const was = new Map(Object.entries(locked[section]));
    const now = new Map(Object.entries(found[section]!));
    return [...new Set([...was.keys(), ...now.keys()])]
      .filter((name) => was.get(name) !== now.get(name))
      .map((name) => `${NOUNS[section]} ${name}: locked ${was.get(name) ?? 'none'}, found ${now.get(name) ?? 'none'}`);
  });
}
