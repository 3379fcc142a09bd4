import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, readdirSync, renameSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { hasCode } from '../errors.ts';

export interface Keyed<T> {
  readonly key: string;
  readonly record: T;
}

/** Small JSON files under one folder. A key may hold slashes. A file's mtime is when it was last used. */
export class Records<T> {
  constructor(
    readonly folder: string,
    private readonly staging: () => string,
  ) {}

  path(key: string): string {
    return join(this.folder, `${key}.json`);
  }

  /** A damaged record reads as none, so that its work is done again. */
  get(key: string): T | undefined {
    try {
      return JSON.parse(readFileSync(this.path(key), 'utf8')) as T;
    } catch (error) {
      if (error instanceof SyntaxError || hasCode(error, 'ENOENT')) return undefined;
      throw error;
    }
  }

  put(key: string, record: T): void {
    const partial = join(this.staging(), `record-${randomUUID()}`);
    writeFileSync(partial, JSON.stringify(record));
    mkdirSync(dirname(this.path(key)), { recursive: true });
    renameSync(partial, this.path(key));
  }

  touch(key: string): void {
    const now = new Date();
    utimesSync(this.path(key), now, now);
  }

  /** The records under a key, the last used first. */
  latestFirst(under: string): Keyed<T>[] {
    return this.keys(under)
      .map((key) => ({ key, used: statSync(this.path(key), { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
      .sort((a, b) => b.used - a.used)
      .flatMap(({ key }) => {
        const record = this.get(key);
        return record ? { key, record } : [];
      });
  }

  keys(under = ''): string[] {
    try {
      return readdirSync(join(this.folder, under), { recursive: true, encoding: 'utf8' })
        .filter((name) => name.endsWith('.json'))
        .map((name) => join(under, name.slice(0, -'.json'.length)));
    } catch (error) {
      if (hasCode(error, 'ENOENT')) return [];
      throw error;
    }
  }
}
