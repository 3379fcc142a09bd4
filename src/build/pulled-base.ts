import { rmSync, statSync } from 'node:fs';
import { UsageError } from '../errors.ts';
import { keyOf, type Digest } from '../oci/digest.ts';
import type { BlobSource } from '../oci/documents.ts';
import { importBlobs } from '../oci/import.ts';
import { findInLayout, layoutSource } from '../oci/layout.ts';
import { formatPlatform, readImage } from '../oci/manifest.ts';
import type { Descriptor, Image, Platform } from '../oci/model.ts';
import { task } from '../progress/events.ts';
import type { TransferSession } from '../publish/release.ts';
import type { Base } from '../recipe/recipe.ts';

export type OutsideBase = Exclude<Base, { kind: 'recipe' | 'bootstrap' }>;

export interface Pulled {
  readonly image: Image;
  /** Of the manifest or index that the base's name stood for. */
  readonly digest: Digest;
}

const FORMAT = 1;

/** Reuses what `identity` gave before, while its layers are in the store. One process fetches at a time. */
async function remembered(
  { store, signal, report }: TransferSession,
  { identity, subject, platform }: { identity: unknown; subject: string; platform: Platform },
  fetch: (earlier: Pulled | undefined) => Promise<Pulled>,
): Promise<Pulled> {
  const records = store.records<Pulled>('pulled');
  const key = keyOf([FORMAT, identity, formatPlatform(platform)]);
  const whole = (): Pulled | undefined => {
    const record = records.get(key);
    return record?.image.layers.every((layer) => store.blobs.has(layer)) ? record : undefined;
  };
  const fetchOnce = async (): Promise<Pulled> => {
    const pulled = whole() ?? (await task(report, { subject, task: 'pull' }, () => fetch(records.get(key))));
    records.put(key, pulled);
    return pulled;
  };
  return whole() ?? store.exclusively(`pull ${key}`, signal, fetchOnce);
}

async function importImage(
  { store, signal }: TransferSession,
  source: BlobSource,
  root: Descriptor,
  platform: Platform,
): Promise<Pulled> {
  const image = await readImage(source, root, platform);
  await importBlobs(source, store.blobs, image.layers, signal);
  return { image, digest: root.digest };
}

async function fromLayout(
  session: TransferSession,
  { folder, tag }: { folder: string; tag: string | undefined },
  platform: Platform,
): Promise<Pulled> {
  const root = await findInLayout(folder, tag, platform);
  const what = { identity: root.digest, subject: `oci:${folder}`, platform };
  return remembered(session, what, () => importImage(session, layoutSource(folder), root, platform));
}

function fromArchive(session: TransferSession, file: string, platform: Platform): Promise<Pulled> {
  const stat = statSync(file, { bigint: true, throwIfNoEntry: false });
  if (!stat?.isFile()) throw new UsageError(`there is no archive ${file}`, { hint: "Check the recipe's `from`." });
  // No program can change a file and keep its ctime.
  const identity = [file, stat.ino, stat.size, stat.mtimeNs, stat.ctimeNs].map(String);
  return remembered(session, { identity, subject: `oci-archive:${file}`, platform }, async () => {
    const folder = session.store.temporaryFolder();
    await (await import('../oci/archive.ts')).unpackOciArchive(file, folder, session.signal);
    const root = await findInLayout(folder, undefined, platform, file);
    const pulled = await importImage(session, layoutSource(folder, file), root, platform);
    rmSync(folder, { recursive: true });
    return pulled;
  });
}

export async function pullBase(session: TransferSession, base: OutsideBase, platform: Platform): Promise<Pulled> {
  if (base.kind === 'oci') return fromLayout(session, base, platform);
  if (base.kind === 'oci-archive') return fromArchive(session, base.file, platform);
  throw new UsageError(`a base of the kind ${base.kind} is not supported`);
}

/** A base that bake did not build, with its layers in the store. */
export async function pulledBase(session: TransferSession, base: OutsideBase, platform: Platform): Promise<Image> {
  return (await pullBase(session, base, platform)).image;
}
