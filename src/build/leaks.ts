import { setImmediate as breathe } from 'node:timers/promises';
import { FailedError } from '../errors.ts';
import { readContent } from '../oci/changes.ts';
import { fromBytePath, type Change, type Entry } from '../oci/entry.ts';
import { readLayer } from '../oci/layer.ts';
import type { Layer } from '../oci/model.ts';
import { quotedSpellings } from '../progress/mask.ts';
import type { StepDone } from '../salt/protocol.ts';
import { keyedHash } from '../store/secret-key.ts';
import { coveredBy } from './filter.ts';
import type { StepInput } from './step-input.ts';

interface Needle {
  /** Such as "secret app:password". */
  readonly name: string;
  readonly bytes: Buffer;
}

type Body = AsyncIterable<Buffer> | Iterable<Buffer>;

/** Fails the build if a file that `keep` does not list holds a secret, or a copy of a generated key. */
export async function checkChanges(input: StepInput, changes: readonly Change[], done: StepDone): Promise<void> {
  const secrets = secretNeedles(input);
  const keys = done.keyMaterial.map((text) => ({ name: 'a generated private key', bytes: Buffer.from(text) }));
  if (secrets.length + keys.length === 0) return;
  const kept = coveredBy(input.recipe.keep);
  for (const [index, change] of changes.entries()) {
    // What a package installs under /usr was made before the key was.
    const needles = change.snapshot && change.path.startsWith('usr/') ? secrets : [...secrets, ...keys];
    if (!kept(change.path)) await requireClean(input, needles, change, readContent(change));
    if (index % 512 === 0) await breathe(undefined, { signal: input.session.signal });
  }
}

/** The same for a cached step, which may have run before the secret was one. Each layer is read once. */
export async function checkStoredLayers(input: StepInput, layers: readonly Layer[]): Promise<void> {
  const { store } = input.session;
  const clean = store.records<true>('clean-layers');
  const kept = coveredBy(input.recipe.keep);
  const needles = secretNeedles(input);
  for (const layer of layers) {
    const key = keyedHash(store, [layer.diffId, input.secrets, input.recipe.keep]);
    if (clean.get(key)) continue;
    for await (const { entry, body } of readLayer(store.blobs, layer)) {
      if (!kept(entry.path)) await requireClean(input, needles, entry, body);
    }
    clean.put(key, true);
  }
}

/** Whether a secret is in the text, or in any of the files. */
export async function holdsSecret(input: StepInput, text: string, changes: readonly Change[]): Promise<boolean> {
  const needles = secretNeedles(input);
  if (needles.some(({ bytes }) => text.includes(bytes.toString()))) return true;
  for (const change of changes) if (await find(needles, change, readContent(change))) return true;
  return false;
}

function secretNeedles({ secrets }: StepInput): Needle[] {
  return Object.entries(secrets).flatMap(([path, value]) =>
    quotedSpellings(value.trim())
      .filter(Boolean)
      .map((spelling) => ({ name: `secret ${path}`, bytes: Buffer.from(spelling) })),
  );
}

async function requireClean(input: StepInput, needles: readonly Needle[], entry: Entry, body: Body): Promise<void> {
  const found = await find(needles, entry, body);
  if (!found) return;
  const path = input.session.mask.text(`/${fromBytePath(entry.path)}`);
  throw new FailedError(`${input.recipe.name}: ${found.name} would be in the image, in ${path}`, {
    hint: `Have a later state remove it, supply it when the image runs, or list ${path} under the recipe's keep.`,
  });
}

async function find(needles: readonly Needle[], entry: Entry, body: Body): Promise<Needle | undefined> {
  if (needles.length === 0) return undefined;
  const overlap = Math.max(...needles.map(({ bytes }) => bytes.length));
  const within = (data: Buffer): Needle | undefined => needles.find(({ bytes }) => data.includes(bytes));
  const names = Buffer.from(`${entry.path}\0${entry.link ?? ''}`, 'latin1');
  let found = within(Buffer.concat([names, ...Object.values(entry.xattrs ?? {})]));
  let tail: Buffer = Buffer.alloc(0);
  for await (const piece of body) {
    const data = tail.length > 0 ? Buffer.concat([tail, piece]) : piece;
    found ??= within(data);
    tail = data.subarray(-overlap);
  }
  return found;
}
