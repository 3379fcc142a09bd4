import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { UsageError, hasCode } from '../errors.ts';
import { packageRoot } from '../package.ts';
import { baseOf, recipeFieldsOf } from './convert.ts';
import { override } from './override.ts';
import type { Recipe } from './recipe.ts';
import { NAME, recipeSchema } from './schema.ts';
import { Source, labelOf, whyUnreadable } from './source.ts';
import { suggest } from './suggest.ts';

export interface LoadOptions {
  /** `KEY.PATH=VALUE` overrides of the named recipe, not of its parents. */
  readonly set?: readonly string[] | undefined;
}

/** A recipe's name, and the project (or bake's own folder) that holds it. */
interface Found {
  readonly name: string;
  readonly root: string;
}

const MAX_ANCESTORS = 64;

/** Loads the project's recipe of that name, or else the shipped one, with its parents. */
export function loadRecipe(project: string, name: string, options: LoadOptions = {}): Recipe {
  const roots = [resolve(project), packageRoot];
  const found = find(roots, name);
  if (!found) throw new UsageError(`there is no recipe ${JSON.stringify(name)}`, { hint: hintFor(roots, name) });
  return load(found, withOverrides(Source.read(fileOf(found)), options), []);
}

/** A recipe that is in no file. Its paths are relative to the project's images/, as if it were there. */
export function recipeFromText(project: string, name: string, text: string, options: LoadOptions = {}): Recipe {
  const found = { name, root: resolve(project) };
  return load(found, withOverrides(Source.parse(text, fileOf(found), name), options), []);
}

/** The names of a project's own recipes, sorted. `packageRoot` gives the shipped ones. */
export function listRecipes(project: string): string[] {
  return filesInImages(project)
    .filter((file) => file.endsWith('.yaml'))
    .map((file) => file.slice(0, -'.yaml'.length))
    .filter((name) => NAME.test(name))
    .sort();
}

function filesInImages(project: string): string[] {
  const folder = join(project, 'images');
  try {
    return readdirSync(folder);
  } catch (cause) {
    if (hasCode(cause, 'ENOENT', 'ENOTDIR')) return [];
    throw new UsageError(`${labelOf(folder)} ${whyUnreadable(cause)}`, { cause });
  }
}

/** The names that a command was given, or else all of the project's. */
export function namedOrAll<Name>(project: string, names: readonly Name[]): (Name | string)[] {
  const wanted = names.length > 0 ? [...new Set(names)] : listRecipes(project);
  if (wanted.length > 0) return wanted;
  const misnamed = filesInImages(project).find((file) => /^[^.].*\.ya?ml$/i.test(file));
  throw new UsageError('this project has no recipes in images/', {
    hint: misnamed
      ? renameHint(join(project, 'images', misnamed))
      : 'Name a shipped one, as in `bake build salt-master`, or start a project with `bake init`.',
  });
}

function load(found: Found, source: Source, children: readonly Found[]): Recipe {
  const data = source.check(recipeSchema);
  const from = baseOf(source, data.from, (name) => loadParent(name, source, [...children, found], found));
  const states = join(found.root, 'states');
  const projectStates = found.root !== packageRoot && existsSync(states) ? states : undefined;
  return { name: found.name, projectStates, ...recipeFieldsOf(source, data, from) };
}

function loadParent(name: string, source: Source, chain: readonly Found[], child: Found): Recipe {
  // A project's recipe may extend the shipped one whose name it hides.
  const roots = [child.root, packageRoot];
  const parent = find(name === child.name ? roots.toReversed() : roots, name);
  if (!parent) {
    const hint = `${hintFor(roots, name)} An image in a registry needs a tag, such as debian:12.`;
    throw source.error(['from'], `there is no recipe ${JSON.stringify(name)}`, hint);
  }
  const start = chain.findIndex((link) => link.name === name && link.root === parent.root);
  if (start >= 0) {
    const cycle = [...chain.slice(start), parent].map((link) => link.name).join(' -> ');
    throw source.error(['from'], `a cycle of parents: ${cycle}`, 'Start one of them from another base.');
  }
  if (chain.length > MAX_ANCESTORS) throw source.error(['from'], `more than the limit of ${MAX_ANCESTORS} parents`);
  return load(parent, Source.read(fileOf(parent)), chain);
}

/** A broken link counts as found, so that it is reported and not passed over for a shipped recipe. */
function find(roots: readonly string[], name: string): Found | undefined {
  if (!NAME.test(name)) return undefined;
  return roots
    .map((root) => ({ name, root }))
    .find((found) => {
      try {
        return Boolean(lstatSync(fileOf(found), { throwIfNoEntry: false }));
      } catch (error) {
        return !hasCode(error, 'ENOTDIR');
      }
    });
}

function fileOf({ name, root }: Found): string {
  return join(root, 'images', `${name}.yaml`);
}

function withOverrides(source: Source, { set = [] }: LoadOptions): Source {
  return new Source(source.file, set.reduce(override, source.root));
}

function hintFor(roots: readonly string[], name: string): string {
  const stem = basename(name).replace(/\.ya?ml$/, '');
  const known = [...new Set(roots.flatMap(listRecipes))];
  const files = roots.flatMap((root) => ['yml', 'yaml'].map((ending) => join(root, 'images', `${stem}.${ending}`)));
  const misnamed = known.includes(stem) ? undefined : files.find((file) => existsSync(file));
  if (misnamed) return renameHint(misnamed);
  return `${known.length > 0 ? `${suggest(stem, known)} ` : ''}A recipe is the file images/NAME.yaml.`;
}

function renameHint(file: string): string {
  const rule = NAME.test(basename(file)) ? '' : ', with only ASCII letters, digits, ".", "_" and "-" before that';
  return `Rename ${labelOf(file)} to end in .yaml${rule}.`;
}
