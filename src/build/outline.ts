import { keyOf } from '../oci/digest.ts';
import { fromBytePath } from '../oci/entry.ts';
import type { Image } from '../oci/model.ts';
import type { ImageRead } from '../salt/protocol.ts';

/**
 * An image's files as the cache's keys see them. The contents of the files that states wrote are kept apart from the
 * shape, so that an edit to one of them reruns only the steps and commands that look at it.
 */
export interface Outline {
  /** A hash of everything but those contents. */
  readonly shape: string;
  /** By absolute path, in bytes. An entry may outlive its file, which only makes a miss likelier. */
  readonly files: Readonly<Record<string, readonly [size: number, hash: string]>>;
}

/** What a step or a command saw of those files. */
export type Seen = readonly (readonly [read: ImageRead, value: string])[];

/** For layers of which only the digests are known. */
export function outlineOfLayers({ layers }: Pick<Image, 'layers'>): Outline {
  return { shape: keyOf(layers.map(({ diffId }) => diffId)), files: {} };
}

export function stacked(lower: Outline, upper: Outline): Outline {
  return { shape: keyOf([lower.shape, upper.shape]), files: { ...lower.files, ...upper.files } };
}

/** What each read gives. Reads of other files are left out: the shape decides those. */
export function seenIn(outline: Outline, reads: Iterable<ImageRead>): Seen {
  const strongest = new Map<string, ImageRead>();
  for (const read of reads) if (read[0] === 'opened' || !strongest.has(read[1])) strongest.set(read[1], read);
  return [...strongest.values()]
    .filter(([, path]) => outline.files[path])
    .sort(([, a], [, b]) => (a < b ? -1 : 1))
    .map((read) => [read, valueOf(outline, read)]);
}

/** A file that would now be seen differently, in words. */
export function changedFile(outline: Outline, seen: Seen): string | undefined {
  const path = seen.findLast(([read, value]) => valueOf(outline, read) !== value)?.[0][1];
  return path && fromBytePath(path);
}

function valueOf({ files }: Outline, [kind, path]: ImageRead): string {
  return String(files[path]?.[kind === 'sized' ? 0 : 1]);
}
