// Where an exported cache is kept: under a tag in a registry, or in a folder that is an OCI layout.
import { readdirSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { UsageError } from '../../errors.ts';
import { contentOf } from '../../oci/content.ts';
import { hexOf } from '../../oci/digest.ts';
import type { BlobSource } from '../../oci/documents.ts';
import { TAG_ANNOTATION, isLayout, layoutSource, readLayoutIndex, tagOf } from '../../oci/layout.ts';
import type { Descriptor } from '../../oci/model.ts';
import { parseReference, type Reference } from '../../oci/reference.ts';
import { commitAlone, writing } from '../../oci/staging.ts';
import { stageLayout } from '../../oci/write-layout.ts';
import type { Session } from '../session.ts';

export type CachePlace = { readonly text: string } & ({ readonly folder: string } | { readonly reference: Reference });

/** Not `latest`, so that a cache can share its repository or layout with the image. */
const CACHE_TAG = 'bake-cache';

export function parsePlace(text: string): CachePlace {
  if (/^[./]/.test(text)) return { text, folder: resolve(text) };
  // A folder without its ./ would otherwise be taken for a repository on Docker Hub.
  if (!/^([^/]*[.:][^/]*|localhost)\//.test(text)) {
    throw new UsageError(`${JSON.stringify(text)} is not a place for a cache`, {
      hint: 'Write ./FOLDER, or REGISTRY/REPOSITORY[:TAG] with its registry, such as docker.io.',
    });
  }
  return { text, reference: parseReference(/[:@][^/]*$/.test(text) ? text : `${text}:${CACHE_TAG}`) };
}

/** Runs `job` on the place's manifest. Gives undefined if nothing is there yet. */
export async function readPlace<T>(
  { signal }: Session,
  place: CachePlace,
  job: (source: BlobSource, root: Descriptor) => Promise<T>,
): Promise<T | undefined> {
  if ('folder' in place) {
    const entries = isLayout(place.folder) ? (await readLayoutIndex(place.folder)).manifests : undefined;
    const root = entries?.find((entry) => tagOf(entry) === CACHE_TAG);
    return root && job(layoutSource(place.folder), root);
  }
  const { reference } = place;
  const { withRepository } = await import('../../oci/registry/repository.ts');
  return withRepository(reference, { access: 'pull', signal }, async (repository) => {
    const root = await repository.getManifest(reference.digest ?? reference.tag!);
    return root && job(repository, root.descriptor);
  });
}

export async function writePlace(session: Session, place: CachePlace, root: Descriptor): Promise<void> {
  const { store, signal } = session;
  if ('folder' in place) return writing(place.folder, () => writeFolder(session, place.folder, root));
  const { pushImage } = await import('../../oci/registry/push.ts');
  await pushImage(store, { root, to: place.reference, tags: [place.reference.tag!] }, { signal });
}

async function writeFolder({ store, signal }: Session, folder: string, root: Descriptor): Promise<void> {
  const entry = { ...root, annotations: { [TAG_ANNOTATION]: CACHE_TAG } };
  await commitAlone(await stageLayout(store.blobs, folder, [entry], signal));
  // CI carries the whole folder from job to job, so it must not grow with each. One shared with images is left alone.
  const { manifests = [] } = await readLayoutIndex(folder);
  if (manifests.some(({ digest }) => digest !== root.digest)) return;
  const { blobs } = await contentOf(store.blobs, [root]);
  const needed = new Set([root, ...blobs].map(({ digest }) => hexOf(digest)));
  const stored = join(folder, 'blobs', 'sha256');
  for (const name of readdirSync(stored)) if (!needed.has(name)) rmSync(join(stored, name), { force: true });
}
