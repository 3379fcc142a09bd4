import { existsSync, lstatSync, mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { UsageError } from '../errors.ts';
import { jsonSchema } from '../json-schema.ts';
import { NAME } from '../recipe/schema.ts';
import { labelOf } from '../recipe/source.ts';
import { writeResultFile } from '../result-file.ts';
import { SCHEMA_FILE, type Draft } from './draft.ts';
import { fromKitchen } from './kitchen.ts';
import { fromFormula, fromNothing, fromStateTree } from './layouts.ts';

export interface InitOptions {
  readonly project?: string | undefined;
  /** The recipe's name. Default: the formula's or the folder's, or `app` for an example. */
  readonly name?: string | undefined;
}

export interface Initialized extends Omit<Draft, 'files'> {
  /** What was written, relative to the project. */
  readonly files: readonly string[];
}

/** Makes a folder a project, from its kitchen.yml, formula or state tree, or from nothing. It overwrites no file. */
export function init({ project: folder = '.', name }: InitOptions = {}): Initialized {
  if (name !== undefined && !NAME.test(name)) {
    throw new UsageError(`${JSON.stringify(name)} cannot name a recipe`, { hint: 'Use letters, digits, "_" and "-".' });
  }
  const project = resolve(folder);
  const kitchen = ['kitchen.yml', '.kitchen.yml'].map((file) => join(project, file)).find((file) => existsSync(file));
  const draft = kitchen
    ? fromKitchen(kitchen, name)
    : (fromFormula(project, name) ?? fromStateTree(project, name) ?? fromNothing(name));

  const files = { ...draft.files };
  const taken = Object.keys(files).find((file) => isTaken(join(project, file)));
  if (taken) {
    throw new UsageError(`${labelOf(join(project, taken))} exists, so nothing was written`, {
      hint: 'Give the new recipe another name: bake init NAME',
    });
  }
  const schema = join('images', SCHEMA_FILE);
  if (!isTaken(join(project, schema))) files[schema] = `${JSON.stringify(jsonSchema('recipe'), null, 2)}\n`;
  for (const [file, content] of Object.entries(files)) {
    if (typeof content === 'string') writeResultFile(join(project, file), content);
    else link(join(project, file), join(realpathSync(project), content.link));
  }
  return { ...draft, files: Object.keys(files).sort() };
}

function isTaken(path: string): boolean {
  return existsSync(join(dirname(path), '/')) && lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}

/** A link, so that kitchen and bake go on reading one file. */
function link(path: string, target: string): void {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(relative(realpathSync(dirname(path)), target), path);
}
