import { existsSync, readFileSync, readdirSync, renameSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { UsageError } from '../errors.ts';
import { digestOf, keyOf } from '../oci/digest.ts';
import { copyRoot, walk } from '../salt/source-root.ts';
import type { Store } from '../store/store.ts';
import type { Formula } from './recipe.ts';
import { labelOf } from './source.ts';

/** Part of every key: raise it when a stored formula's layout changes. */
const FORMAT = 1;

export interface ResolvedFormula {
  /** A file root. */
  readonly folder: string;
  readonly commit?: string;
}

export interface FormulaOptions {
  /** Ask git again what the revision names. */
  readonly refresh?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** A formula's files, patched. What is already in the store needs no git process and no network. */
export async function resolveFormula(
  store: Store,
  formula: Formula,
  options: FormulaOptions = {},
): Promise<ResolvedFormula> {
  const original: ResolvedFormula =
    'git' in formula ? await fetched(store, formula, options) : { folder: formula.path };
  const patches = formula.patches.flatMap(patchFiles);
  if (patches.length === 0) return original;

  const content = original.commit ?? hashedEntriesOf(original.folder);
  const id = keyOf([FORMAT, content, patches.map((patch) => digestOf(readFileSync(patch)))]);
  if (!use(store, id)) {
    const { applyPatch } = await import('./git.ts');
    const copy = store.temporaryFolder();
    copyRoot({ folder: original.folder }, copy);
    for (const patch of patches) await applyPatch(formula.name, patch, copy, options.signal);
    await keep(store, id, copy, options.signal);
  }
  return { ...original, folder: folderOf(store, id) };
}

async function fetched(
  store: Store,
  formula: Extract<Formula, { git: string }>,
  { refresh, signal }: FormulaOptions,
): Promise<ResolvedFormula> {
  const revisions = store.records<{ commit: string }>('formula-revisions');
  const key = keyOf([FORMAT, formula.git, formula.rev]);
  const idOf = (commit: string): string => keyOf([FORMAT, commit]);
  const pinned = formula.rev !== undefined && /^[0-9a-f]{40}$/.test(formula.rev) ? formula.rev : undefined;
  const remembered = refresh ? undefined : revisions.get(key)?.commit;
  // Pruning must not move a formula to whatever its branch names by now: the record stays in use, and is followed.
  if (remembered) revisions.touch(key);
  let commit = refresh ? undefined : (remembered ?? pinned);
  if (commit === undefined || !use(store, idOf(commit))) {
    const { checkOut } = await import('./git.ts');
    const folder = store.temporaryFolder();
    commit = await checkOut({ ...formula, rev: commit ?? formula.rev }, folder, signal);
    await keep(store, idOf(commit), folder, signal);
    revisions.put(key, { commit });
  }
  return { folder: folderOf(store, idOf(commit)), commit };
}

function hashedEntriesOf(folder: string): unknown[] {
  return [...walk({ folder })].map((entry) => {
    const path = join(folder, entry.path);
    return entry.kind === 'file' ? [entry, statSync(path).mode, digestOf(readFileSync(path))] : entry;
  });
}

/** A file, or a folder's patches in the order of their names. */
function patchFiles(path: string): string[] {
  if (!statSync(path).isDirectory()) return [path];
  const names = readdirSync(path).filter((name) => /^[^.].*\.(patch|diff)$/.test(name));
  if (names.length === 0) {
    throw new UsageError(`${labelOf(path)} holds no patch`, { hint: 'Patches in a folder end in .patch or .diff.' });
  }
  return names.sort().map((name) => join(path, name));
}

function folderOf(store: Store, id: string): string {
  return join(store.home, 'formulas', id);
}

/** Whether the store has that folder. Its mtime is its last use, for pruning. */
function use(store: Store, id: string): boolean {
  if (!existsSync(folderOf(store, id))) return false;
  utimesSync(folderOf(store, id), new Date(), new Date());
  return true;
}

function keep(store: Store, id: string, made: string, signal: AbortSignal | undefined): Promise<void> {
  return store.exclusively(`formula ${id}`, signal, () => {
    if (!use(store, id)) renameSync(made, join(store.folder('formulas'), id));
    return Promise.resolve();
  });
}
