import { isUtf8 } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import * as z from 'zod/mini';
import { UsageError, hasCode, messageOf } from '../errors.ts';
import { mainProblem, wordIssue } from './issues.ts';
import { LIMITS, located, parseYaml, tooLarge } from './parse.ts';
import { childOf, dataOf, entriesOf, type KeyPath, type Place, type TreeNode } from './tree.ts';

/** A YAML file, whose errors start with `FILE:LINE:COLUMN`. */
export class Source {
  constructor(
    /** Absolute. Paths in the file are relative to it. */
    readonly file: string,
    readonly root: TreeNode,
  ) {}

  static read(file: string): Source {
    return Source.parse(readText(file), file);
  }

  static parse(text: string, file: string, label = labelOf(file)): Source {
    return new Source(resolve(file), parseYaml(text, label));
  }

  /** The file's data, if it fits the schema. */
  check<Schema extends z.ZodMiniType>(schema: Schema): z.output<Schema> {
    // Compiling a schema costs more than one use of it saves.
    const result = z.safeParse(schema, dataOf(this.root), { error: wordIssue, jitless: true });
    if (result.success) return result.data;
    const { path, message, atKey } = mainProblem(result.error.issues);
    const key = atKey ? entriesOf(this.node(path.slice(0, -1))).get(String(path.at(-1)))?.key : undefined;
    throw located(key?.place ?? this.place(path), `${nameOf(path)} ${message}`);
  }

  node(path: KeyPath): TreeNode | undefined {
    return path.reduce<TreeNode | undefined>(childOf, this.root);
  }

  /** Where a value is, or else the nearest one around it. */
  place(path: KeyPath): Place {
    return this.node(path)?.place ?? this.place(path.slice(0, -1));
  }

  error(path: KeyPath, message: string, hint?: string): UsageError {
    return located(this.place(path), message, hint);
  }

  /** Resolves a path that the file gives at `at`, which must exist. */
  existing(at: KeyPath, written: string, kind: 'file' | 'folder' | 'file or folder'): string {
    const path = resolve(dirname(this.file), written);
    const hint = `Paths start from ${labelOf(dirname(this.file))}.`;
    let stats;
    try {
      stats = statSync(path);
    } catch (error) {
      throw this.error(at, `${kind} ${labelOf(path)} ${whyUnreadable(error)}`, hint);
    }
    if ((stats.isFile() && kind !== 'folder') || (stats.isDirectory() && kind !== 'file')) return path;
    throw this.error(at, `${labelOf(path)} is not a ${kind}`, hint);
  }
}

/** A path as the user would type it here. */
export function labelOf(file: string): string {
  const path = relative(process.cwd(), file);
  return path === '' || path.startsWith('..') ? resolve(file) : path;
}

export function whyUnreadable(error: unknown): string {
  if (hasCode(error, 'ENOENT', 'ENOTDIR')) return 'does not exist';
  return hasCode(error, 'ELOOP') ? 'is a cycle of symbolic links' : `cannot be read: ${messageOf(error)}`;
}

export function readText(file: string): string {
  const label = labelOf(file);
  let bytes: Buffer;
  try {
    const stats = statSync(file);
    if (!stats.isFile()) throw located(`${label}:1:1`, 'is not a regular file');
    if (stats.size > LIMITS.bytes) throw tooLarge(label);
    bytes = readFileSync(file);
  } catch (error) {
    throw error instanceof UsageError ? error : located(`${label}:1:1`, whyUnreadable(error));
  }
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return bytes.toString('utf16le');
  const text = bytes.toString();
  if (isUtf8(bytes)) return text;
  const lines = text.slice(0, text.indexOf('\uFFFD')).split('\n');
  throw located(`${label}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`, 'not UTF-8', 'Save the file as UTF-8.');
}

function nameOf(path: KeyPath): string {
  const name = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`)).join('');
  return name === '' ? 'the file' : JSON.stringify(name.replace(/^\./, ''));
}
