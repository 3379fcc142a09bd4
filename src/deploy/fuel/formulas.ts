import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { filesIn, under, type FileContent } from '../files.ts';

const PREFIX = 'salt-formula-';

/** The folders of a checkout's formulas. One whose submodule is not checked out is empty, and left out. */
export function formulaFolders(checkout: string): Map<string, string> {
  const parent = join(checkout, 'mcp', 'salt-formulas');
  const names = existsSync(parent) ? readdirSync(parent).filter((name) => name.startsWith(PREFIX)) : [];
  const present = names.filter((name) => readdirSync(join(parent, name)).length > 0);
  return new Map(present.map((name) => [name.slice(PREFIX.length), join(parent, name)]));
}

/** The `service.NAME` classes that formulas bring, as files of an inventory. */
export function serviceClasses(formulas: ReadonlyMap<string, string>): [string, FileContent][] {
  return [...formulas].flatMap(([name, folder]) => {
    const classes = join(folder, 'metadata', 'service');
    return existsSync(classes) ? under(`classes/service/${name}`, filesIn(classes)) : [];
  });
}

/**
 * The top-level state names that a stage script applies. Fuel's scripts pass over many of Salt's failures, so one that
 * ran without its formulas could seem to succeed.
 */
export function formulasAppliedBy(script: string): string[] {
  const calls = script.replace(/^\s*#.*$/gm, '').matchAll(/\bstate\.(?:sls|apply)[\s\\]+['"]?([\w.,-]+)(?![\w.,=-])/g);
  const names = [...calls].flatMap(([, mods = '']) => mods.split(',').map((sls) => sls.replace(/\..*/, '')));
  return [...new Set(names)].filter((name) => /^\w/.test(name)).sort();
}
