import { within } from '../oci/changes.ts';
import type { Change } from '../oci/entry.ts';
import type { ImageRead } from '../salt/protocol.ts';
import { contentHash, fingerprint } from './fingerprint.ts';
import type { Outline } from './outline.ts';
import type { StepClock } from './step-clock.ts';

/** Each costs every later step a watch. Of more than this, only those in /etc stand apart, or none. */
const MOST_FILES = 500;
/** The runtime and the C library read these before a watch can be set. */
const READ_AT_START = /^(etc\/(ld\.so\.|(passwd|group|localtime)$)|usr\/(lib|share)\/(locale|zoneinfo)\/)/;

/** Whether a file is empty, or has a second name, can be told without opening it. */
function standsApart({ type, size, snapshot, inode, path }: Change): boolean {
  return type === 'file' && size > 0 && !snapshot && !inode && !READ_AT_START.test(path);
}

export async function outlineOfChanges(
  changes: readonly Change[],
  clock: StepClock,
  signal: AbortSignal,
): Promise<Outline> {
  const candidates = changes.filter(standsApart);
  const choices = [candidates, candidates.filter(({ path }) => path.startsWith('etc/'))];
  const apart = new Set(choices.find((choice) => choice.length <= MOST_FILES));
  const files: Record<string, readonly [number, string]> = {};
  for (const change of apart) files[`/${change.path}`] = [change.size, await contentHash(change, signal)];
  const blanked = changes.map((change) => (apart.has(change) ? { ...change, size: -1, content: undefined } : change));
  return { shape: await fingerprint(blanked, clock, signal), files };
}

/** Changing a file's mode or name copies it, with no open to show for it. */
export function readsImpliedBy(changes: readonly Change[], { files }: Outline): ImageRead[] {
  const paths = Object.keys(files);
  if (paths.length === 0) return [];
  const replaced = new Set(
    changes.filter(({ type, opaque }) => type !== 'directory' || opaque).map(({ path }) => path),
  );
  return paths.filter((path) => within(replaced, path.slice(1))).map((path) => ['opened', path]);
}
