import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { keyOf } from '../oci/digest.ts';
import { packageRoot } from '../package.ts';
import { fileDigest } from '../store/file-digest.ts';
import type { Store } from '../store/store.ts';
import type { FileRead } from './protocol.ts';
import { copyRoot, shows, statOf, topLevelName, walk, type SourceRoot } from './source-root.ts';

export type RootsByEnv = Readonly<Record<string, readonly SourceRoot[]>>;

export const MISSING = 'missing';

/** A user's roots, then the shipped states that they do not hide. Folders of custom modules merge. */
export function withShippedStates(folders: readonly string[]): SourceRoot[] {
  const names = folders.flatMap((folder) => readdirSync(folder)).map(topLevelName);
  const hidden = new Set(names.filter((name) => !name.startsWith('_')));
  return [...folders.map((folder) => ({ folder })), { folder: join(packageRoot, 'states'), hidden }];
}

/** Salt's environments, each a list of roots. It answers what a read would give, as a hash. */
export class SourceTree {
  private readonly digests = new Map<string, string>();

  constructor(
    private readonly store: Store,
    readonly roots: RootsByEnv,
  ) {}

  digest(read: FileRead): string {
    const key = read.join('\0');
    const digest = this.digests.get(key) ?? this.compute(read);
    this.digests.set(key, digest);
    return digest;
  }

  /** Copies each root to `folder`/ENV-INDEX. */
  copyTo(folder: string): SourceTree {
    const copies = Object.entries(this.roots).map(([env, roots], envIndex): [string, SourceRoot[]] => [
      env,
      roots.map((root, index) => {
        const copy = join(folder, `${envIndex}-${index}`);
        copyRoot(root, copy);
        return { folder: copy };
      }),
    ]);
    return new SourceTree(this.store, Object.fromEntries(copies));
  }

  private compute(read: FileRead): string {
    if (read[0] === 'all-files') {
      const content = (root: SourceRoot): unknown[] =>
        [...walk(root)].map((entry) => [entry, entry.kind === 'file' && this.fileIn(root, entry.path)]);
      return keyOf(Object.entries(this.roots).map(([env, roots]) => [env, roots.map(content)]));
    }
    const [kind, env, path] = read;
    const roots = this.roots[env] ?? [];
    if (kind === 'listing') {
      const lines = roots.flatMap((root) =>
        [...walk(root, path)].map((entry) => `${entry.path}\0${entry.kind}\0${entry.link}`),
      );
      return keyOf([...new Set(lines)].sort());
    }
    if (path.startsWith('..')) return MISSING;
    for (const root of roots) {
      const digest = shows(root, path) ? this.fileIn(root, path) : undefined;
      if (digest) return digest;
    }
    return MISSING;
  }

  private fileIn({ folder }: SourceRoot, path: string): string | undefined {
    const file = join(folder, path);
    const status = statOf(file);
    return status?.isFile()
      ? `${(Number(status.mode) & 0o7777).toString(8)} ${fileDigest(this.store, file, Number(status.size))}`
      : undefined;
  }
}
