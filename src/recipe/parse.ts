import { Composer, Lexer, LineCounter, Parser, isAlias, isMap, isScalar, isSeq } from 'yaml';
import type { CST, ParsedNode, YAMLError } from 'yaml';
import { UsageError } from '../errors.ts';
import { isMergeKey, type MapEntry, type Place, type ScalarNode, type TreeNode } from './tree.ts';

/** `values` and `bytes` also bound a document with its aliases written out. */
export const LIMITS = { bytes: 1024 * 1024, depth: 64, values: 50_000, aliases: 1000 } as const;

/** A value takes several tokens (indentation, marker, colon), and the parser keeps an object for each. */
const MAX_TOKENS = 8 * LIMITS.values;
const SPLIT_HINT = 'Move large data into files of its own, such as `pillar_files`.';
const KNOWN_TAG = /^(!|tag:yaml\.org,2002:(str|int|float|bool|null|binary|timestamp|map|seq))$/;
// eslint-disable-next-line no-control-regex
const UNPRINTABLE = /[\x00-\x08\x0b\x0c\x0e-\x1f]/;

type Locate = (offset: number) => Place;

/** Parses one YAML 1.2 document, within `LIMITS`. */
export function parseYaml(written: string, label: string): TreeNode {
  const text = written.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
  const lines = new LineCounter();
  lines.addNewLine(0);
  const locate: Locate = (offset) => {
    const { line, col } = lines.linePos(offset);
    return `${label}:${line}:${col}`;
  };
  if (Buffer.byteLength(text) > LIMITS.bytes) throw tooLarge(label);
  for (const { index } of text.matchAll(/\n/g)) lines.addNewLine(index + 1);
  const control = text.search(UNPRINTABLE);
  if (control >= 0) throw located(locate(control), 'a control character', 'Remove it, or escape it in double quotes.');

  // The library's own check for duplicate keys takes quadratic time.
  const composer = new Composer({ schema: 'core', uniqueKeys: false, resolveKnownTags: false, merge: false });
  const [document, second] = composer.compose(limitedTokens(text, locate), true, text.length);
  const error = document?.errors[0];
  if (error) throw syntaxError(error, text, locate);
  if (second?.contents && !(isScalar(second.contents) && second.contents.source === '')) {
    throw located(locate(second.range[0]), 'a second YAML document', 'Keep one document in a file.');
  }
  return new TreeBuilder(locate).build(document?.contents ?? null, 0, 0);
}

export function located(place: Place, message: string, hint?: string): UsageError {
  return new UsageError(`${place}: ${message}`, { hint });
}

export function tooLarge(label: string): UsageError {
  return located(`${label}:1:1`, 'larger than the limit of 1 MiB', SPLIT_HINT);
}

/** Names what pasted text often brings along, since the parser's own words for it mislead. */
function syntaxError({ code, message, pos: [offset] }: YAMLError, text: string, locate: Locate): UsageError {
  const start = text.slice(0, offset).lastIndexOf('\n') + 1;
  const [line = ''] = text.slice(start).split('\n', 1);
  const space = line.indexOf('\u00A0');
  if (space >= 0) return located(locate(start + space), 'a no-break space', 'Use an ordinary space.');
  if (line.startsWith('```')) return located(locate(start), 'a Markdown code fence', 'Remove the line.');
  const hint = code === 'TAB_AS_INDENT' ? 'Indent with spaces.' : 'Check the indentation and quotes there.';
  return located(locate(offset), message, hint);
}

function tooDeep(place: Place): UsageError {
  return located(place, `nested deeper than the limit of ${LIMITS.depth} levels`, 'Flatten the data.');
}

function tooMany(place: Place): UsageError {
  return located(place, `more than the limit of ${LIMITS.values} values, with aliases written out`, SPLIT_HINT);
}

/** Feeds the parser token by token, so that a limit stops it before memory is spent. */
function* limitedTokens(text: string, locate: Locate): Generator<CST.Token> {
  const parser = new Parser();
  let [tokens, scalars] = [0, 0];
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      yield token;
      if (token.type === 'error') return;
    }
    // Beside the open collections, the stack holds the document and a scalar.
    if (parser.stack.length > LIMITS.depth + 2) throw tooDeep(locate(parser.offset));
    if (/^[\x1f"'[{,]/.test(lexeme)) scalars += 1; // eslint-disable-line no-control-regex
    if (++tokens > MAX_TOKENS || scalars > 2 * LIMITS.values) throw tooMany(locate(parser.offset));
  }
  yield* parser.end();
}

class TreeBuilder {
  /** An anchor whose node is still being read has no entry, so an alias cannot hold itself. */
  private readonly anchors = new Map<string, TreeNode>();
  private readonly used = { values: 0, bytes: 0, aliases: 0 };

  constructor(private readonly locate: Locate) {}

  build(node: ParsedNode | null, depth: number, parentOffset: number): TreeNode {
    const offset = node?.range[0] ?? parentOffset;
    const place = this.locate(offset);
    if (isAlias(node)) return this.resolve(node.source, place, depth);
    if (node?.tag && !KNOWN_TAG.test(node.tag)) {
      throw located(place, `unknown tag ${node.tag}`, 'Quote text that starts with "!".');
    }
    if (node?.anchor) this.anchors.delete(node.anchor);
    let built: TreeNode;
    if (isSeq(node)) {
      built = { kind: 'list', place, items: node.items.map((item) => this.build(item, depth + 1, offset)) };
    } else if (isMap(node)) {
      const child = (item: ParsedNode | null): TreeNode => this.build(item, depth + 1, offset);
      const seen = new Map<string, Place>();
      built = { kind: 'map', place, entries: node.items.map((p) => entryOf(child(p.key), child(p.value), seen)) };
    } else {
      const [value, text, plain] = node ? [node.value, node.source, node.type === 'PLAIN'] : [null, '', true];
      if (/\p{Surrogate}/u.test(text)) throw located(place, 'an escape names half a character', 'Use \\UXXXXXXXX.');
      built = { kind: 'scalar', place, value, text, plain, tag: node?.tag };
    }
    this.count(built, place, depth);
    if (node?.anchor) this.anchors.set(node.anchor, built);
    return built;
  }

  private resolve(anchor: string, place: Place, depth: number): TreeNode {
    if (++this.used.aliases > LIMITS.aliases) {
      throw located(place, `more than the limit of ${LIMITS.aliases} aliases`, SPLIT_HINT);
    }
    const target = this.anchors.get(anchor);
    if (!target) {
      throw located(place, 'this alias names no finished anchor', 'Define it above, or quote the text.');
    }
    this.countAll(target, place, depth);
    return target;
  }

  private countAll(node: TreeNode, place: Place, depth: number): void {
    this.count(node, place, depth);
    if (node.kind === 'scalar') return;
    const children = node.kind === 'list' ? node.items : node.entries.flatMap(({ key, value }) => [key, value]);
    for (const child of children) this.countAll(child, place, depth + 1);
  }

  private count(node: TreeNode, place: Place, depth: number): void {
    if (depth > LIMITS.depth) throw tooDeep(place);
    if (++this.used.values > LIMITS.values) throw tooMany(place);
    if (node.kind === 'scalar') this.used.bytes += node.text.length;
    if (this.used.bytes > LIMITS.bytes) {
      throw located(place, 'larger than the limit of 1 MiB, with aliases written out', SPLIT_HINT);
    }
  }
}

function entryOf(key: TreeNode, value: TreeNode, seen: Map<string, Place>): MapEntry {
  if (key.kind !== 'scalar') {
    throw located(key.place, 'a key must be a single value', 'Quote text that starts with "{". Jinja is not run here.');
  }
  if (key.plain && key.text.startsWith('\u00A0')) throw located(key.place, 'a no-break space', 'Indent with spaces.');
  const first = seen.get(key.text);
  if (first) throw located(key.place, `duplicate key ${JSON.stringify(key.text)}`, `It is also at ${first}. Keep one.`);
  seen.set(key.text, key.place);
  checkMerge(key, value);
  return { key, value };
}

function checkMerge(key: ScalarNode, value: TreeNode): void {
  if (isMergeKey(key) && (value.kind === 'list' ? value.items : [value]).some(({ kind }) => kind !== 'map')) {
    throw located(key.place, '"<<" merges a mapping, or a list of mappings', 'Quote it to use it as a key.');
  }
}
