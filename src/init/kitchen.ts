// Recipes from kitchen-salt's kitchen.yml: one for each suite.
import { existsSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import * as z from 'zod/mini';
import { filled, saltMapping } from '../recipe/fields.ts';
import { plainName } from '../recipe/schema.ts';
import { Source, readText } from '../recipe/source.ts';
import { childOf, entriesOf, type KeyPath, type TreeNode } from '../recipe/tree.ts';
import { asWritten, nameFrom, recipeText, serviceKeys, yamlText, type Draft } from './draft.ts';

const pillarName = z.string().check(z.regex(/^\w[\w.-]*(\/\w[\w.-]*)*$/, 'must be a path inside the pillar tree'));

const dependency = z.looseObject({
  name: plainName,
  path: z.optional(filled),
  repo: z.optional(filled),
  source: z.optional(filled),
  branch: z.optional(filled),
});

const provisionerSchema = z.looseObject({
  formula: z.nullish(plainName),
  state_top: z.nullish(z.record(z.string(), z.record(z.string(), z.array(z.unknown())))),
  pillars: z.nullish(z.record(pillarName, z.unknown())),
  pillars_from_files: z.nullish(z.record(pillarName, filled)),
  'pillars-from-files': z.nullish(z.record(pillarName, filled)),
  pillars_from_directories: z.nullish(z.array(z.union([filled, z.looseObject({ source: filled })]))),
  grains: z.nullish(saltMapping),
  dependencies: z.nullish(z.array(dependency)),
});

type Provisioner = z.output<typeof provisionerSchema>;

const kitchenSchema = z.looseObject({ suites: z.nullish(z.array(z.looseObject({ name: filled }))) });

const NOTHING: TreeNode = { kind: 'map', place: '', entries: [] };

/** Ruby's ERB runs over the file first. Lines that are only code are dropped here. */
const ERB_LINE = /^[ \t]*<%[^=].*%>[ \t]*\r?$/gm;

export function fromKitchen(file: string, name: string | undefined): Draft {
  const text = readText(file);
  const kitchen = Source.parse(text.replace(ERB_LINE, ''), file);
  const listed = kitchen.check(kitchenSchema).suites ?? [];
  const drafts = (listed.length > 0 ? listed : [{ name: 'default' }]).map((suite, index) => {
    const merged = merge(kitchen.node(['provisioner']), kitchen.node(['suites', index, 'provisioner']));
    const source = new Source(file, merged);
    const provisioner = source.check(provisionerSchema);
    const stem = name ?? nameFrom(provisioner.formula ?? basename(dirname(file)));
    const alone = suite.name === 'default' || listed.length === 1;
    return fromSuite(source, provisioner, alone ? stem : `${stem}-${nameFrom(suite.name)}`);
  });
  const recipes = drafts.flatMap((draft) => draft.recipes);
  const twice = recipes.findIndex((recipe, index) => recipes.indexOf(recipe) < index);
  if (twice >= 0) throw kitchen.error(['suites', twice, 'name'], `a second ${recipes[twice]}`, 'Rename the suite.');
  return {
    origin: basename(file),
    recipes,
    files: Object.fromEntries(drafts.flatMap((draft) => Object.entries(draft.files))),
    notes: [
      ...(text.includes('<%') ? [`${basename(file)} uses ERB, which bake does not run: check the recipes.`] : []),
      ...drafts.flatMap((draft) => draft.notes),
      "Platforms and verifiers are not carried over: set each recipe's `from`, and add to its `tests`.",
    ],
  };
}

/** As kitchen does it: mappings merge, and anything else of the suite's wins. */
function merge(common: TreeNode | undefined, own: TreeNode | undefined): TreeNode {
  if (own?.kind === 'scalar' && own.value === null) return common ?? NOTHING;
  if (common?.kind !== 'map' || own?.kind !== 'map') return own ?? common ?? NOTHING;
  const entries = [...new Map([...entriesOf(common), ...entriesOf(own)])].map(([name, { key }]) => ({
    key,
    value: merge(childOf(common, name), childOf(own, name)),
  }));
  return { ...own, entries };
}

function fromSuite(source: Source, provisioner: Provisioner, name: string): Omit<Draft, 'origin'> {
  const project = dirname(source.file);
  const inProject = (at: KeyPath, path: string, kind: 'file' | 'folder'): string =>
    relative(project, source.existing(at, path, kind));
  const files: Record<string, Draft['files'][string]> = {};
  const notes: string[] = [];

  for (const [file, { value }] of entriesOf(source.node(['pillars']))) {
    files[`images/${name}.pillar/${file}`] = yamlText(asWritten(value));
  }
  for (const key of ['pillars-from-files', 'pillars_from_files'] as const) {
    for (const [file, path] of Object.entries(provisioner[key] ?? {})) {
      files[`images/${name}.pillar/${file}`] = { link: inProject([key, file], path, 'file') };
    }
  }
  const pillarRoots = (provisioner.pillars_from_directories ?? []).map((entry, index) => {
    const path = typeof entry === 'string' ? entry : entry.source;
    return join('..', inProject(['pillars_from_directories', index], path, 'folder'));
  });
  if (Object.keys(files).length > 0) pillarRoots.unshift(`${name}.pillar`);

  const formulas: Record<string, object> = { [provisioner.formula ?? name]: { path: '..' } };
  const dependencies = provisioner.dependencies ?? [];
  for (const [index, { name: formula, path, repo, source: git, branch }] of dependencies.entries()) {
    if (path) formulas[formula] = { path: join('..', inProject(['dependencies', index, 'path'], path, 'folder')) };
    else if (repo === 'git' && git) formulas[formula] = { git, ...(branch && { rev: branch }) };
    else notes.push(`${name}: the dependency ${formula} is not from git or a folder: add it to \`formulas\`.`);
  }

  const top = source.node(['state_top']);
  const mods = modsOf(provisioner, existsSync(join(project, 'top.sls')));
  if (!mods && top) files[`images/${name}.states/top.sls`] = yamlText(asWritten(top));
  const grains = provisioner.grains ? source.node(['grains']) : undefined;
  files[`images/${name}.yaml`] = recipeText({
    from: 'base',
    file_roots: !mods && top && [`${name}.states`],
    formulas,
    pillar_roots: pillarRoots,
    grains: grains && asWritten(grains),
    steps: [mods ? { sls_build: mods } : 'highstate'],
    ...serviceKeys(join(project, provisioner.formula ?? '')),
  });
  return { recipes: [name], files, notes };
}

/** The states to apply, unless it takes a top file to choose them. */
function modsOf({ state_top: top, formula }: Provisioner, hasTopFile: boolean): unknown[] | undefined {
  if (!top) return formula && !hasTopFile ? [formula] : undefined;
  const targets = Object.values(top).flatMap((environment) => Object.keys(environment));
  const mods = top.base?.['*'];
  return targets.length === 1 && mods?.length && mods.every((mod) => typeof mod === 'string') ? mods : undefined;
}
