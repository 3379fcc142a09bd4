import { readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import * as z from 'zod/mini';
import { UsageError, hasCode, messageOf } from '../errors.ts';
import { parseChecked } from '../oci/documents.ts';
import { sortedKeys } from '../oci/manifest.ts';
import { commitAlone, stage, writing } from '../oci/staging.ts';

const FORMAT = 1;

const versions = z.record(z.string(), z.string());
/** Commits and the versions of extensions are handed to git and pip, and must be nothing else. */
const commit = z.string().check(z.regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/));
const wheelName = z.string().check(z.regex(/^[^/]+\/[a-z0-9][a-z0-9-]*$/));
const wheelVersion = z.string().check(z.regex(/^\w[\w.!+-]*$/));
const pinsSchema = z.object({
  base: versions,
  formulas: z.record(z.string(), commit),
  packages: versions,
  // The locks of bake 0.1 lack these two.
  extensions: z.optional(z.record(wheelName, wheelVersion)),
  requests: z.optional(versions),
});
const lockSchema = z.object({ recipes: z.record(z.string(), z.record(z.string(), pinsSchema)) });

/** What one image was made from: in each section, a digest, commit or version by name. */
export type Pins = z.output<typeof pinsSchema>;

/** By recipe, then by platform. */
export type Lock = z.output<typeof lockSchema>['recipes'];

export function lockPath(project: string): string {
  return resolve(project, 'bake.lock');
}

export function readLock(file: string): Lock | undefined {
  let format: number;
  try {
    const bytes = readFileSync(file);
    ({ format } = parseChecked(z.object({ format: z.int() }), bytes, file));
    if (format === FORMAT) return parseChecked(lockSchema, bytes, file).recipes;
  } catch (cause) {
    if (hasCode(cause, 'ENOENT')) return undefined;
    throw new UsageError(messageOf(cause), { hint: 'Restore the file, or delete it and run `bake lock`.', cause });
  }
  throw new UsageError(`${file} has format ${format}, and this bake reads format ${FORMAT}`, { hint: 'Upgrade bake.' });
}

/** One fact a line, sorted, so that a change reads well in a diff. */
export async function writeLock(file: string, lock: Lock): Promise<void> {
  const text = `${JSON.stringify({ format: FORMAT, recipes: sortedKeys(lock) }, undefined, 2)}\n`;
  await writing(file, async () => commitAlone(await stage(file, (path) => writeFile(path, text))));
}
