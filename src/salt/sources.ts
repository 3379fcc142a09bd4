import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Session } from '../build/session.ts';
import type { Mount } from '../engine/engine.ts';
import { digestOf, keyOf } from '../oci/digest.ts';
import { resolveFormula } from '../recipe/formulas.ts';
import type { Recipe } from '../recipe/recipe.ts';
import type { Store } from '../store/store.ts';
import type { Job } from './protocol.ts';
import { walk } from './source-root.ts';
import { SourceTree, withShippedStates, type RootsByEnv } from './source-tree.ts';

/** The files that a recipe gives Salt. */
export interface Sources {
  readonly states: SourceTree;
  readonly pillar: SourceTree;
  readonly pillarFiles: readonly string[];
}

/** A private copy of them, and how a job names it. */
export interface StagedSources extends Sources {
  readonly mount: Mount;
  readonly job: Pick<Job, 'fileRoots' | 'pillarRoots' | 'pillarFiles'>;
}

const TARGET = '/.bake/src';

export async function sourcesOf({ store, options, signal }: Session, recipe: Recipe): Promise<Sources> {
  const formulas = await Promise.all(
    recipe.formulas.map(
      async (formula) => (await resolveFormula(store, formula, { refresh: options.refresh, signal })).folder,
    ),
  );
  const base = [...(recipe.fileRoots.base ?? []), ...(recipe.projectStates ? [recipe.projectStates] : []), ...formulas];
  return {
    states: new SourceTree(store, { ...asRoots(recipe.fileRoots), base: withShippedStates(base) }),
    pillar: new SourceTree(store, asRoots(recipe.pillarRoots)),
    pillarFiles: recipe.pillarFiles,
  };
}

export function pillarFilesDigest({ pillar, pillarFiles }: Sources): string {
  return keyOf([pillar.digest(['all-files']), pillarFiles.map((file) => digestOf(readFileSync(file)))]);
}

/** Whether the pillar is plain data, and so the same whichever image it is rendered on. */
export function pillarIsStatic({ pillar, pillarFiles }: Sources): boolean {
  const inTrees = Object.values(pillar.roots)
    .flat()
    .flatMap((root) =>
      [...walk(root)].filter(({ kind }) => kind === 'file').map(({ path }) => join(root.folder, path)),
    );
  return ![...inTrees, ...pillarFiles].some((file) => /\{[{%]|^#!|match|@/.test(readFileSync(file, 'utf8')));
}

export function stageSources(store: Store, sources: Sources, pillarenvs: readonly string[]): StagedSources {
  const folder = store.temporaryFolder();
  const inGuest = ({ roots }: SourceTree): Record<string, string[]> =>
    Object.fromEntries(
      Object.entries(roots).map(([env, list]) => [env, list.map((root) => TARGET + root.folder.slice(folder.length))]),
    );
  const states = sources.states.copyTo(join(folder, 'states'));
  const pillar = sources.pillar.copyTo(join(folder, 'pillar'));
  const pillarRoots = { base: [], ...inGuest(pillar) } as Record<string, string[]>;

  // Each becomes an SLS, in a root of their own.
  const names = sources.pillarFiles.map((_, index) => `bake-pillar-${index}-file`);
  const pillarFiles = sources.pillarFiles.map((file, index) => {
    const copy = join(folder, 'pillar', 'files', `${names[index]}.sls`);
    mkdirSync(join(folder, 'pillar', 'files'), { recursive: true });
    writeFileSync(copy, readFileSync(file));
    return copy;
  });
  for (const env of names.length > 0 ? new Set(pillarenvs) : []) {
    pillarRoots[env] = [...(pillarRoots[env] ?? []), `${TARGET}/pillar/files`];
  }
  const job = { fileRoots: inGuest(states), pillarRoots, pillarFiles: names };
  return { states, pillar, pillarFiles, job, mount: { kind: 'folder', source: folder, target: TARGET } };
}

function asRoots(folders: Readonly<Record<string, readonly string[]>>): RootsByEnv {
  return Object.fromEntries(Object.entries(folders).map(([env, list]) => [env, list.map((folder) => ({ folder }))]));
}
