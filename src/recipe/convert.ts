// From a checked file to the parts of a `Recipe`, with paths made absolute.
import { UsageError } from '../errors.ts';
import { parseReference } from '../oci/reference.ts';
import { runConfigOf } from './config.ts';
import type { Base, Formula, Recipe, SaltVersion, Step } from './recipe.ts';
import { saltYaml } from './salt-yaml.ts';
import type { RecipeData, StepData } from './schema.ts';
import type { Source } from './source.ts';
import type { KeyPath } from './tree.ts';

const DEFAULT_STEP = {
  mods: [],
  pillar: undefined,
  saltenv: undefined,
  pillarenv: undefined,
  exclude: [],
  timeoutSeconds: 3600,
};

export function baseOf(source: Source, from: RecipeData['from'], loadParent: (name: string) => Recipe): Base {
  if (typeof from !== 'string') return { kind: 'bootstrap', suite: from.suite ?? 'bookworm', mirror: from.mirror };
  return isRecipeName(from) ? { kind: 'recipe', recipe: loadParent(from) } : imageBaseOf(source, from);
}

export function isRecipeName(from: string): boolean {
  return !/[:/@]/.test(from);
}

export function imageBaseOf(source: Source, from: string): Exclude<Base, { kind: 'recipe' | 'bootstrap' }> {
  const [, transport, rest = from] = /^(oci|oci-archive|docker-daemon):(.*)$/s.exec(from) ?? [];
  if (rest === '') throw source.error(['from'], `nothing follows "${from}"`, 'Name the image after the colon.');
  if (transport === 'oci-archive') return { kind: transport, file: source.existing(['from'], rest, 'file') };
  if (transport === 'oci') {
    const [, folder = '', tag] = /^([^:]*)(?::(.+))?/s.exec(rest) ?? [];
    return { kind: transport, folder: source.existing(['from'], folder, 'folder'), tag };
  }
  if (transport) return { kind: 'docker-daemon', reference: rest };
  try {
    parseReference(from);
  } catch (error) {
    throw error instanceof UsageError ? source.error(['from'], error.message, error.hint) : error;
  }
  return { kind: 'registry', reference: from };
}

export function recipeFieldsOf(source: Source, data: RecipeData, from: Base): Omit<Recipe, 'name' | 'projectStates'> {
  const inherited = from.kind === 'recipe' ? from.recipe.salt.version : '3008';
  const steps = (data.steps ?? []).map((step, index) => stepOf(source, step, index));
  return {
    file: source.file,
    from,
    salt: { version: String(data.salt?.version ?? inherited) as SaltVersion, extensions: data.salt?.extensions ?? [] },
    fileRoots: rootsOf(source, 'file_roots', data.file_roots),
    formulas: formulasOf(source, data.formulas),
    pillarRoots: rootsOf(source, 'pillar_roots', data.pillar_roots),
    pillarFiles: (data.pillar_files ?? []).map((file, index) => source.existing(['pillar_files', index], file, 'file')),
    pillar: saltYaml(source.node(['pillar'])),
    grains: saltYaml(source.node(['grains'])),
    steps: data.init ? [...steps, { ...DEFAULT_STEP, kind: 'init', mods: ['bake.init'] }] : steps,
    init: data.init ?? false,
    config: runConfigOf(data.config ?? {}),
    keep: data.keep ?? [],
    tests: data.tests ?? [],
  };
}

function stepOf(source: Source, step: StepData, index: number): Step {
  const kind = typeof step === 'string' ? step : (Object.keys(step)[0] as keyof typeof step);
  const given = typeof step === 'string' ? undefined : step[kind];
  if (Array.isArray(given)) return { ...DEFAULT_STEP, kind, mods: given };
  return {
    kind,
    mods: given && 'mods' in given ? (given.mods as string[]) : kind === 'virtual_init' ? [kind] : [],
    pillar: saltYaml(source.node(['steps', index, kind, 'pillar'])),
    saltenv: given?.saltenv,
    pillarenv: given?.pillarenv,
    exclude: given?.exclude ?? [],
    timeoutSeconds: given?.timeout ?? DEFAULT_STEP.timeoutSeconds,
  };
}

function rootsOf(source: Source, key: string, roots: RecipeData['file_roots']): Record<string, string[]> {
  const resolve = (at: KeyPath, folders: string[]): string[] =>
    folders.map((folder, index) => source.existing([...at, index], folder, 'folder'));
  if (Array.isArray(roots)) return roots.length > 0 ? { base: resolve([key], roots) } : {};
  return Object.fromEntries(Object.entries(roots ?? {}).map(([env, folders]) => [env, resolve([key, env], folders)]));
}

function formulasOf(source: Source, formulas: RecipeData['formulas']): Formula[] {
  return Object.entries(formulas ?? {}).map(([name, { git, rev, path = '', patches: written = [] }]) => {
    const at = ['formulas', name];
    const patches = written.map((patch, index) => source.existing([...at, 'patches', index], patch, 'file or folder'));
    if (git === undefined) return { name, patches, path: source.existing([...at, 'path'], path, 'folder') };
    // As git decides: with a colon before any slash it is remote.
    const remote = /^[^/]+:/.test(git);
    return { name, patches, rev, git: remote ? git : source.existing([...at, 'git'], git, 'file or folder') };
  });
}
