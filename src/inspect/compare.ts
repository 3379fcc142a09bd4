import { isDeepStrictEqual } from 'node:util';
import { fromBytePath } from '../oci/entry.ts';
import type { RunConfig } from '../oci/model.ts';
import type { Package } from '../sbom/packages.ts';
import type { ImageFile } from './files.ts';

export interface FileDifference {
  readonly path: string;
  readonly change: 'added' | 'removed' | 'changed';
  /** For a changed path, such as `content` or `mode 644 -> 600`. */
  readonly details: readonly string[];
}

export interface PackageDifference extends Pick<Package, 'type' | 'name'> {
  /** The version in each image. Absent where it is not installed. */
  readonly before?: string | undefined;
  readonly after?: string | undefined;
}

export interface ConfigDifference {
  readonly key: string;
  readonly before?: unknown;
  readonly after?: unknown;
}

/** Times are not compared: two builds of one recipe differ in nearly all of them. */
export function compareFiles(before: readonly ImageFile[], after: readonly ImageFile[]): FileDifference[] {
  const byPath = (files: readonly ImageFile[]): Map<string, ImageFile> => new Map(files.map((f) => [f.path, f]));
  return paired(byPath(before), byPath(after)).flatMap(([name, old, now]): FileDifference[] => {
    const path = `/${fromBytePath(name)}`;
    if (!old || !now) return [{ path, change: now ? 'added' : 'removed', details: [] }];
    const details = detailsOf(old, now);
    return details.length > 0 ? [{ path, change: 'changed', details }] : [];
  });
}

export function comparePackages(before: readonly Package[], after: readonly Package[]): PackageDifference[] {
  return paired(byName(before), byName(after)).flatMap(([, old, now]) => {
    const [first] = old ?? now ?? [];
    const [before, after] = [old, now].map((copies) => copies && versionsOf(copies));
    return first && before !== after ? [{ type: first.type, name: first.name, before, after }] : [];
  });
}

export function compareConfigs(before: RunConfig, after: RunConfig): ConfigDifference[] {
  return paired(timelessSettings(before), timelessSettings(after))
    .filter(([, old, now]) => !isDeepStrictEqual(old, now))
    .map(([key, old, now]) => ({ key, before: old, after: now }));
}

/** Without the label that holds the time of the build. */
function timelessSettings({ Labels = {}, ...others }: RunConfig): Map<string, unknown> {
  const labels = Object.entries(Labels).filter(([name]) => name !== 'org.opencontainers.image.created');
  const settings = new Map<string, unknown>(Object.entries(others));
  return labels.length > 0 ? settings.set('Labels', Object.fromEntries(labels)) : settings;
}

function detailsOf(old: ImageFile, now: ImageFile): string[] {
  if (old.type !== now.type) return [`${old.type} -> ${now.type}`];
  const aspects: Record<string, (file: ImageFile) => string> = {
    mode: ({ mode }) => mode.toString(8),
    owner: ({ uid, gid }) => `${uid}:${gid}`,
    target: ({ link = '' }) => fromBytePath(link),
    device: ({ device = [] }) => device.join(','),
  };
  return [
    ...(old.hash === now.hash ? [] : ['content']),
    ...Object.entries(aspects)
      .filter(([, of]) => of(old) !== of(now))
      .map(([aspect, of]) => `${aspect} ${of(old)} -> ${of(now)}`),
    ...(isDeepStrictEqual({ ...old.xattrs }, { ...now.xattrs }) ? [] : ['extended attributes']),
  ];
}

/** A package may be there several times: for two architectures, or in two Python environments. */
function byName(packages: readonly Package[]): Map<string, Package[]> {
  const copies = new Map<string, Package[]>();
  for (const found of packages) {
    const key = `${found.type} ${found.name}`;
    copies.set(key, [...(copies.get(key) ?? []), found]);
  }
  return copies;
}

function versionsOf(copies: readonly Package[]): string {
  return [...new Set(copies.map(({ version }) => version))].sort().join(', ');
}

function paired<T>(a: Map<string, T>, b: Map<string, T>): [key: string, a: T | undefined, b: T | undefined][] {
  return [...new Set([...a.keys(), ...b.keys()])].sort().map((key) => [key, a.get(key), b.get(key)]);
}
