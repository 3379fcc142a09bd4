import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { UsageError } from '../errors.ts';
import { keyOf, type Digest } from '../oci/digest.ts';
import { importImage, type Imported } from '../oci/import.ts';
import { findInLayout, layoutSource } from '../oci/layout.ts';
import { formatPlatform, suitsPlatform, writeConfig, wrongPlatform } from '../oci/manifest.ts';
import type { Image, Platform } from '../oci/model.ts';
import { formatReference, parseReference } from '../oci/reference.ts';
import { task } from '../progress/events.ts';
import type { TransferSession } from '../publish/release.ts';
import type { Base } from '../recipe/recipe.ts';
import type { Records } from '../store/records.ts';
import type { Store } from '../store/store.ts';

export type OutsideBase = Exclude<Base, { kind: 'recipe' | 'bootstrap' }> & {
  /** What a registry's tag stood for when it was locked. */
  readonly lockedDigest?: Digest;
};

/** How to get one base. */
interface Origin {
  /** The same identity gives the same image. */
  readonly identity: unknown;
  readonly subject: string;
  /** Whether what the identity gave before may be out of date. */
  readonly stale?: boolean | undefined;
  /** `earlier` is a result whose layers are no longer all in the store. */
  readonly fetch: (earlier: Imported | undefined) => Promise<Imported>;
}

const FORMAT = 1;

const pulledBases = (store: Store): Records<Imported> => store.records('pulled');
const recordKey = (identity: unknown, platform: Platform): string =>
  keyOf([FORMAT, identity, formatPlatform(platform)]);

function registryOrigin(
  { store, signal, options }: TransferSession,
  { reference: text, lockedDigest }: { reference: string; lockedDigest?: Digest },
  platform: Platform,
): Origin {
  const written = parseReference(text);
  // If the tag last gave the locked image, the registry need not be asked.
  const isKnown = pulledBases(store).get(recordKey(formatReference(written), platform))?.digest === lockedDigest;
  const reference = { ...written, digest: written.digest ?? (isKnown ? undefined : lockedDigest) };
  const stale = options.refresh && !reference.digest;
  const fetch: Origin['fetch'] = async (earlier) => {
    const { pullImage } = await import('../oci/registry/pull.ts');
    // Pruning must not move a base to whatever its tag names by now.
    const digest = stale ? undefined : (reference.digest ?? earlier?.digest);
    return pullImage(store, { ...reference, digest }, platform, { signal });
  };
  return { identity: formatReference(reference), subject: text, stale, fetch };
}

async function layoutOrigin(
  { store, signal }: TransferSession,
  { folder, tag }: { folder: string; tag: string | undefined },
  platform: Platform,
): Promise<Origin> {
  const root = await findInLayout(folder, tag, platform);
  const fetch = (): Promise<Imported> => importImage(layoutSource(folder), store.blobs, root, platform, signal);
  return { identity: root.digest, subject: `oci:${folder}`, fetch };
}

function archiveOrigin({ store, signal }: TransferSession, file: string, platform: Platform): Origin {
  const stat = statSync(file, { bigint: true, throwIfNoEntry: false });
  if (!stat?.isFile()) throw new UsageError(`there is no archive ${file}`, { hint: "Check the recipe's `from`." });
  const fetch = async (): Promise<Imported> => {
    const folder = store.temporaryFolder();
    await (await import('../oci/read-archive.ts')).unpackOciArchive(file, folder, signal);
    const root = await findInLayout(folder, undefined, platform, file);
    const imported = await importImage(layoutSource(folder, file), store.blobs, root, platform, signal);
    rmSync(folder, { recursive: true });
    return imported;
  };
  // No program can change a file and keep its ctime.
  const identity = [file, stat.ino, stat.size, stat.mtimeNs, stat.ctimeNs].map(String);
  return { identity, subject: `oci-archive:${file}`, fetch };
}

async function daemonOrigin({ store, signal }: TransferSession, name: string, platform: Platform): Promise<Origin> {
  const { daemonImageId, saveImage } = await import('../engine/docker/save.ts');
  const docker = await (await import('../engine/docker/connect.ts')).connectDocker();
  const id = await daemonImageId(docker, name);
  const fetch = async (): Promise<Imported> => {
    const file = join(store.temporaryFolder(), 'saved.tar');
    await saveImage(docker, id, file, signal);
    const image = await (await import('../oci/read-archive.ts')).importDockerArchive(file, store.blobs, signal);
    rmSync(file);
    if (!suitsPlatform(image.platform, platform)) throw wrongPlatform([image.platform], platform);
    // A daemon keeps no manifest, and the config names every layer's content.
    return { image, digest: (await writeConfig(store.blobs, image)).digest };
  };
  return { identity: ['daemon', id], subject: `docker-daemon:${name}`, fetch };
}

function originOf(session: TransferSession, base: OutsideBase, platform: Platform): Origin | Promise<Origin> {
  switch (base.kind) {
    case 'registry':
      return registryOrigin(session, base, platform);
    case 'docker-daemon':
      return daemonOrigin(session, base.reference, platform);
    case 'oci':
      return layoutOrigin(session, base, platform);
    case 'oci-archive':
      return archiveOrigin(session, base.file, platform);
  }
}

/** Reuses what the origin gave before, while its layers are in the store. One process fetches at a time. */
export async function pullBase(session: TransferSession, base: OutsideBase, platform: Platform): Promise<Imported> {
  const { store, signal, report } = session;
  const { identity, subject, stale, fetch } = await originOf(session, base, platform);
  const records = pulledBases(store);
  const key = recordKey(identity, platform);
  const reusable = (): Imported | undefined => {
    const record = stale ? undefined : records.get(key);
    return record?.image.layers.every((layer) => store.blobs.has(layer)) ? record : undefined;
  };
  const fetchAndRecord = async (): Promise<Imported> => {
    const imported = await task(report, { subject, task: 'pull' }, () => fetch(records.get(key)));
    records.put(key, imported);
    return imported;
  };
  const found = reusable();
  if (found) records.touch(key);
  return found ?? store.exclusively(`pull ${key}`, signal, async () => reusable() ?? fetchAndRecord());
}

/** A base that bake did not build, with its layers in the store. */
export async function pulledBase(session: TransferSession, base: OutsideBase, platform: Platform): Promise<Image> {
  return (await pullBase(session, base, platform)).image;
}
