import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Document, Pair, Scalar, YAMLMap, YAMLSeq } from 'yaml';
import { entriesOf, type TreeNode } from '../recipe/tree.ts';
import { walk } from '../salt/source-root.ts';

export const SCHEMA_FILE = 'recipe.schema.json';

/** What `bake init` is about to write. */
export interface Draft {
  /** What it was made from, such as `kitchen.yml`. */
  readonly origin: string;
  readonly recipes: readonly string[];
  /** By path in the project. A link's target is a path in the project too. */
  readonly files: Readonly<Record<string, string | { readonly link: string }>>;
  /** What could not be carried over, or needs a look. */
  readonly notes: readonly string[];
}

/** A recipe's file. Empty values are left out. */
export function recipeText(recipe: Record<string, unknown>): string {
  const given = Object.entries(recipe).filter(([, value]) => value && JSON.stringify(value).length > '{}'.length);
  return `# yaml-language-server: $schema=${SCHEMA_FILE}\n${yamlText(Object.fromEntries(given))}`;
}

/** With the failsafe schema nothing gains quotes, so `yes` and `0644` keep their meaning to Salt. */
export function yamlText(value: unknown): string {
  return new Document(value, { schema: 'failsafe', aliasDuplicateObjects: false }).toString({ lineWidth: 0 });
}

/** A value that was read, for `yamlText`. */
export function asWritten(node: TreeNode): Scalar | YAMLSeq | YAMLMap {
  if (node.kind === 'list') return Object.assign(new YAMLSeq(), { items: node.items.map(asWritten) });
  if (node.kind === 'map') {
    const items = [...entriesOf(node).values()].map(({ key, value }) => new Pair(asWritten(key), asWritten(value)));
    return Object.assign(new YAMLMap(), { items });
  }
  const plain = node.plain && !node.tag?.endsWith(':str');
  const quoted = node.text.includes('\n') ? Scalar.BLOCK_LITERAL : Scalar.QUOTE_SINGLE;
  return Object.assign(new Scalar(plain ? node.text || 'null' : node.text), { type: plain ? Scalar.PLAIN : quoted });
}

/** Text made fit to be a recipe's name, and an image's. */
export function nameFrom(text: string): string {
  return (text.toLowerCase().match(/[a-z\d]+/g) ?? ['app']).join('-').slice(0, 100);
}

/** If states in the folder run a service: the keys of a recipe that start it, and check that it stays up. */
export function serviceKeys(folder: string): Record<string, unknown> {
  if (!existsSync(join(folder, '/')) || !runsServices(folder)) return {};
  return { init: 'true', tests: [{ name: 'its services start', run: 'systemctl is-system-running --wait' }] };
}

function runsServices(folder: string): boolean {
  return [...walk({ folder })]
    .filter(({ kind, path }) => kind === 'file' && path.endsWith('.sls'))
    .some(({ path }) => /^\s+service(\.|:\s+- )(running\b|\{\{)/m.test(readFileSync(join(folder, path), 'utf8')));
}
