import type { Change } from '../oci/entry.ts';
import { ancestorsOf } from './filter.ts';

/** Later states rarely touch what an install puts here. */
const BULK = /^(usr|opt)\//;
const SMALLEST_BULK_PART = 4 << 20;

/** What each large install put under /usr and /opt: a rebuild neither compresses nor pushes such a part again. */
export function bulkParts(changes: readonly Change[]): Change[][] {
  const isBulk = ({ path, type }: Change): boolean => BULK.test(path) && !['whiteout', 'directory'].includes(type);
  const linkedOutside = new Set(changes.filter((change) => change.inode && !isBulk(change)).map(({ inode }) => inode));
  const installs = new Map<string, Change[]>();
  for (const change of changes) {
    const { snapshot, inode } = change;
    if (!snapshot || !isBulk(change) || linkedOutside.has(inode)) continue;
    if (!installs.has(snapshot)) installs.set(snapshot, []);
    installs.get(snapshot)?.push(change);
  }
  return [...installs.values()]
    .filter((part) => part.reduce((total, { size }) => total + size, 0) >= SMALLEST_BULK_PART)
    .map((part) => withFolders(part, changes));
}

/** The changes that the parts leave, or that came after them. */
export function restOf(changes: readonly Change[], parts: readonly Change[][]): Change[] {
  const taken = new Set(parts.flat().filter(({ snapshot }) => snapshot));
  const rest = changes.filter((change) => !taken.has(change));
  return withFolders(rest, changes);
}

/** A part with the folders above its entries, so that it can be a layer. */
function withFolders(part: readonly Change[], all: readonly Change[]): Change[] {
  const paths = new Set<string>();
  for (const { path } of part) {
    paths.add(path);
    for (const folder of ancestorsOf(path)) paths.add(folder);
  }
  return all.filter(({ path }) => paths.has(path));
}
