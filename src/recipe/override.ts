import { UsageError } from '../errors.ts';
import { LIMITS, located, parseYaml } from './parse.ts';
import { childOf, isMergeKey, type Place, type TreeNode } from './tree.ts';

/** Applies one `--set KEY.PATH=VALUE`. The value is YAML, a number picks a list's item, and `\.` is a dot in a key. */
export function override(root: TreeNode, assignment: string): TreeNode {
  const [, written, value = ''] = /^([^=]+)=(.*)$/s.exec(assignment) ?? [];
  const path = written?.split(/(?<!\\)\./).map((key) => key.replaceAll('\\.', '.'));
  if (!path || path.includes('') || path.length > LIMITS.depth) {
    throw new UsageError('--set takes KEY.PATH=VALUE', { hint: 'For example: --set salt.version=3006' });
  }
  const place = `--set ${written}`;
  return replace(root, path, parseYaml(value, place), place);
}

/** Copies the nodes on the path, since an alias may share them. */
function replace(node: TreeNode | undefined, path: readonly string[], value: TreeNode, place: Place): TreeNode {
  const [key, ...rest] = path;
  if (key === undefined) return value;
  const child = replace(childOf(node, key), rest, value, place);
  if (node?.kind === 'list') {
    if (!/^\d+$/.test(key) || Number(key) > node.items.length) {
      const hint = `Give a position from 0 to ${node.items.length}, or set the whole list.`;
      throw located(place, `the list at ${node.place} has no item "${key}"`, hint);
    }
    return { ...node, items: node.items.toSpliced(Number(key), 1, child) };
  }
  if (node?.kind === 'scalar' && node.value !== null) {
    throw located(place, `the value at ${node.place} is not a mapping, so it has no "${key}"`, 'Set it whole.');
  }
  const entries = node?.kind === 'map' ? [...node.entries] : [];
  const index = entries.findIndex((entry) => entry.key.text === key && !isMergeKey(entry.key));
  entries[index < 0 ? entries.length : index] = {
    key: entries[index]?.key ?? { kind: 'scalar', place, value: key, text: key, plain: key !== '<<' },
    value: child,
  };
  return { kind: 'map', place: node?.kind === 'map' ? node.place : place, entries };
}
