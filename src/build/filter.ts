import { within } from '../oci/changes.ts';
import { toBytePath, type Change } from '../oci/entry.ts';
import { parentOf } from '../oci/tar/path.ts';
import type { StepDone } from '../salt/protocol.ts';

/** Never part of an image. */
const MOUNTS = /^(\.bake|proc|sys|dev)(\/|$)/;
/** Dropped with their folders. */
const TEMPORARY = /^((var\/)?tmp\/|root\/\.cache\/pip(\/|$))/;
/** Files only: the folders stay, with their owners. */
const LITTER = new RegExp(
  [
    '^(var/)?run/',
    '^var/(lib/apt/lists|cache/(apt|dnf|yum|apk|zypp|ldconfig))/',
    '^var/(lib/dpkg|cache/debconf)/[^/]*-old$',
    '^var/.*\\.pid$',
  ].join('|'),
);
const LOGS = /^var\/log\//;

/** Whether a path is one of `paths`, or below one. */
export function coveredBy(paths: readonly string[]): (path: string) => boolean {
  const covered = new Set(paths.map(relativePath));
  return (path) => covered.size > 0 && within(covered, path);
}

export function ancestorsOf(path: string): string[] {
  const ancestors: string[] = [];
  for (let at = parentOf(path); at; at = parentOf(at)) ancestors.push(at);
  return ancestors;
}

function relativePath(absolute: string): string {
  return toBytePath(absolute.replace(/^\/+|\/+$/g, ''));
}

/** What a step's changes add to an image: no leftovers of the build, and all that a state manages. */
export function filterChanges(
  changes: readonly Change[],
  { managed, omit }: Pick<StepDone, 'managed' | 'omit'>,
  keep: readonly string[],
): Change[] {
  const omitted = coveredBy(omit);
  const kept = coveredBy(keep);
  const wanted = new Set(managed.map(relativePath));
  const holders = new Set([...wanted, ...keep.map(relativePath)].flatMap(ancestorsOf));
  return changes.flatMap((change) => {
    const { path, type } = change;
    if (MOUNTS.test(path) || omitted(path)) return [];
    if (type === 'whiteout' || wanted.has(path) || kept(path)) return change;
    if (type === 'directory') return TEMPORARY.test(path) && !holders.has(path) ? [] : change;
    if (TEMPORARY.test(path) || LITTER.test(path)) return [];
    if (type !== 'file' || !LOGS.test(path) || change.size === 0) return change;
    // A daemon may not be allowed to make its own log again.
    return change.uid === 0 ? [] : { ...change, size: 0, content: undefined, inode: undefined };
  });
}
