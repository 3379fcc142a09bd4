import { pullBase } from '../build/pulled-base.ts';
import type { Digest } from '../oci/digest.ts';
import type { Platform } from '../oci/model.ts';
import type { TransferSession } from '../publish/release.ts';
import { resolveFormula } from '../recipe/formulas.ts';
import { lineage } from '../recipe/lineage.ts';
import type { Recipe } from '../recipe/recipe.ts';

/** What the moving names in a recipe and its parents stand for now. */
export interface Inputs {
  /** Absent for a bootstrapped base. A folder or an archive has no reference, since its path is this machine's. */
  readonly base: { readonly reference: string | undefined; readonly digest: Digest } | undefined;
  readonly formulas: readonly {
    readonly recipe: string;
    readonly name: string;
    readonly git: string;
    readonly commit: string;
  }[];
}

/** Fetches only what the store lacks, unless `refresh` is set. */
export async function inputsOf(
  session: TransferSession,
  recipe: Recipe,
  platform: Platform,
  refresh = false,
): Promise<Inputs> {
  const recipes = lineage(recipe);
  const { from } = recipes[0]!;
  let base: Inputs['base'];
  if (from.kind !== 'recipe' && from.kind !== 'bootstrap') {
    const { store, report, signal } = session;
    const { digest } = await pullBase({ store, report, signal, options: { refresh } }, from, platform);
    base = { reference: 'reference' in from ? from.reference : undefined, digest };
  }
  const formulas: Inputs['formulas'][number][] = [];
  for (const { name, formulas: own } of recipes) {
    for (const formula of own) {
      if (!('git' in formula)) continue;
      const { commit } = await resolveFormula(session.store, formula, { refresh, signal: session.signal });
      formulas.push({ recipe: name, name: formula.name, git: formula.git, commit: commit! });
    }
  }
  return { base, formulas };
}
