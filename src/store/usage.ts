import { existsSync, lstatSync, readFileSync, readdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { Store } from './store.ts';

/** Something that pruning removes whole: a record, a snapshot, a formula or a download. */
export interface Item {
  readonly path: string;
  readonly lastUsed: number;
  readonly bytes: number;
  /** The names of the blobs that it needs. */
  readonly blobs: ReadonlySet<string>;
  readonly kind: 'image' | 'record' | 'files';
}

/** Manifests and configs are below this; only they name other blobs. */
const LARGEST_DOCUMENT = 4 << 20;

export function blobSizes({ home }: Store): Map<string, number> {
  const folder = join(home, 'blobs', 'sha256');
  return new Map(namesIn(folder).map((name) => [name, lstatSync(join(folder, name)).size]));
}

export function itemsOf(store: Store, blobs: ReadonlyMap<string, number>): Item[] {
  const { home } = store;
  const children = (...names: string[]): string[] =>
    namesIn(join(home, ...names)).map((name) => join(home, ...names, name));
  const sealed = [...children('snapshots'), ...children('formulas')];
  // The stand-ins for generated keys are in command keys, and tiny.
  const downloads = namesIn(join(home, 'caches', 'downloads'))
    .filter((name) => !name.startsWith('identity'))
    .flatMap((name) =>
      name.startsWith('apt-') ? children('caches', 'downloads', name) : join(home, 'caches', 'downloads', name),
    );

  // Sealed folders never change, so each is measured once.
  const measured = store.records<Record<string, number>>('sizes');
  const known = measured.get('sealed') ?? {};
  const sizes = Object.fromEntries(
    sealed.map((path) => [relative(home, path), known[relative(home, path)] ?? diskUsage(path)]),
  );
  measured.put('sealed', sizes);

  const files = [...sealed, ...downloads].map((path): Item => {
    const bytes = sizes[relative(home, path)] ?? diskUsage(path);
    // A download keeps its server's mtime.
    const status = lstatSync(path);
    return {
      path,
      bytes,
      lastUsed: Math.max(status.mtimeMs, status.isFile() ? status.ctimeMs : 0),
      blobs: new Set(),
      kind: 'files',
    };
  });
  const named = blobsNamedBy(store, blobs);
  const records = namesIn(join(home, 'records'))
    .filter((kind) => kind !== 'sizes')
    .flatMap((kind) => {
      const ofKind = store.records(kind);
      return ofKind.keys().map((key): Item => {
        const path = ofKind.path(key);
        const { size, mtimeMs } = lstatSync(path);
        const needs = named(readFileSync(path, 'latin1'));
        return { path, bytes: size, lastUsed: mtimeMs, blobs: needs, kind: kind === 'images' ? 'image' : 'record' };
      });
    });
  return [...files, ...records];
}

/** Finds the blobs that a JSON text names, and those that they name in turn. */
function blobsNamedBy({ home }: Store, blobs: ReadonlyMap<string, number>): (text: string) => Set<string> {
  const collect = (text: string, found: Set<string>): Set<string> => {
    for (const [, type = '', name = ''] of text.matchAll(/(?:"mediaType":"([^"]*)",)?"digest":"sha256:(\w{64})"/g)) {
      const size = blobs.get(name);
      if (size === undefined || found.has(name)) continue;
      found.add(name);
      const isDocument = size < LARGEST_DOCUMENT && !type.includes('.tar');
      if (isDocument) collect(readFileSync(join(home, 'blobs', 'sha256', name), 'latin1'), found);
    }
    return found;
  };
  return (text) => collect(text, new Set());
}

function namesIn(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder) : [];
}

function diskUsage(path: string | Buffer): number {
  const status = lstatSync(path);
  const names = status.isDirectory() ? readdirSync(path, 'buffer') : [];
  const below = names.map((name) => diskUsage(Buffer.concat([Buffer.from(path), Buffer.from('/'), name])));
  return below.reduce((total, size) => total + size, status.blocks * 512);
}
