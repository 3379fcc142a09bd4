import { located, parseYaml } from './parse.ts';
import type { SaltYaml } from './recipe.ts';
import { isMergeKey, type MapEntry, type ScalarNode, type TreeNode } from './tree.ts';

/**
 * All that YAML 1.1 could read as something other than a string. It may match strings too, which is
 * harmless: nothing that matches has a character with a meaning inside `{}` or `[]`.
 */
const MAYBE_TYPED = [
  /^(~|null|true|false|yes|no|on|off|[-+]?\.(inf|nan))$/i,
  /^[-+]?(\d|\.[\d_])[\w.+-]*(:\d[\w.+-]*)*$/,
  /^\d{4}-\d\d?-\d\d?([Tt]|[ \t]+)\d\d?:\d\d:\d\d(\.\d*)?([ \t]*(Z|[-+]\d\d?(:\d\d)?))?$/,
];

/** PyYAML looks this far ahead for a key's colon. */
const LONGEST_SIMPLE_KEY = 1000;

/** A mapping for Salt's loader. Nothing, or null, gives undefined. */
export function saltYaml(node: TreeNode | undefined): SaltYaml | undefined {
  if (!node || (node.kind === 'scalar' && node.value === null)) return undefined;
  if (node.kind !== 'map') throw located(node.place, 'must be a mapping', 'For example: {"app": {"port": 8080}}');
  return flow(node) as SaltYaml;
}

/** From JSON or YAML text. `label` names it in errors, such as `--pillar`. */
export function saltYamlFromText(text: string, label: string): SaltYaml {
  return saltYaml(parseYaml(text, label)) ?? ('{}' as SaltYaml);
}

function flow(node: TreeNode): string {
  if (node.kind === 'scalar') return scalar(node);
  return node.kind === 'list' ? `[${node.items.map(flow).join(', ')}]` : `{${node.entries.map(entry).join(', ')}}`;
}

function entry({ key, value }: MapEntry): string {
  const name = isMergeKey(key) ? '<<' : scalar(key);
  return `${name.length > LONGEST_SIMPLE_KEY ? '? ' : ''}${name}: ${flow(value)}`;
}

function scalar({ text, plain, tag }: ScalarNode): string {
  if (tag) return tag === '!' || tag.endsWith(':str') ? quoted(text) : `!<${tag}> ${quoted(text)}`;
  if (plain && text === '') return 'null';
  return plain && MAYBE_TYPED.some((pattern) => pattern.test(text)) ? text : quoted(text);
}

/** In ASCII, since YAML 1.1 has line breaks beyond it, and by code point, since PyYAML joins no surrogate pairs. */
function quoted(text: string): string {
  return JSON.stringify(text).replace(/[^ -~]/gu, (character) => {
    const hex = (character.codePointAt(0) ?? 0).toString(16);
    return hex.length > 4 ? `\\U${hex.padStart(8, '0')}` : `\\u${hex.padStart(4, '0')}`;
  });
}
