/** `FILE:LINE:COLUMN`, or the option that a value came from. */
export type Place = string;

export interface ScalarNode {
  readonly kind: 'scalar';
  readonly place: Place;
  /** As YAML 1.2 reads it. */
  readonly value: unknown;
  /** As written, less quotes and escapes. */
  readonly text: string;
  /** Written with no quotes, so its type depends on who reads it. */
  readonly plain: boolean;
  readonly tag?: string | undefined;
}

export interface MapEntry {
  readonly key: ScalarNode;
  readonly value: TreeNode;
}

/** A YAML value that knows where it was written. Aliases are resolved, so a node may have several parents. */
export type TreeNode =
  | ScalarNode
  | { readonly kind: 'list'; readonly place: Place; readonly items: readonly TreeNode[] }
  | { readonly kind: 'map'; readonly place: Place; readonly entries: readonly MapEntry[] };

export type KeyPath = readonly PropertyKey[];

export function isMergeKey(key: ScalarNode): boolean {
  return key.plain && key.text === '<<' && !key.tag;
}

/** A mapping's entries by key, with `<<` merged in: its own keys win, then the earlier source's. */
export function entriesOf(node: TreeNode | undefined): Map<string, MapEntry> {
  if (node?.kind !== 'map') return new Map();
  const entries = new Map(node.entries.filter(({ key }) => !isMergeKey(key)).map((entry) => [entry.key.text, entry]));
  const merged = node.entries.find(({ key }) => isMergeKey(key))?.value;
  for (const source of merged?.kind === 'list' ? merged.items : [merged]) {
    for (const [name, entry] of entriesOf(source)) if (!entries.has(name)) entries.set(name, entry);
  }
  return entries;
}

export function childOf(node: TreeNode | undefined, key: PropertyKey): TreeNode | undefined {
  return node?.kind === 'list' ? node.items[Number(key)] : entriesOf(node).get(String(key))?.value;
}

/** Plain data. A number or boolean that would not print as written (`1.10`, `0644`) stays text, so nothing is lost. */
export function dataOf(node: TreeNode): unknown {
  if (node.kind === 'list') return node.items.map(dataOf);
  if (node.kind === 'map') return Object.fromEntries([...entriesOf(node)].map(([name, e]) => [name, dataOf(e.value)]));
  if (node.value === null) return null;
  return JSON.stringify(node.value) === node.text ? node.value : node.text;
}
