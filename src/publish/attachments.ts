import type { BuiltImage } from '../build/options.ts';
import { inputsOf } from '../lock/inputs.ts';
import { writeAttachment } from '../oci/artifact.ts';
import { keyOf, type Digest } from '../oci/digest.ts';
import { writeDocument } from '../oci/manifest.ts';
import type { Descriptor } from '../oci/model.ts';
import { version } from '../package.ts';
import type { Store } from '../store/store.ts';
import { SLSA_PROVENANCE, provenance } from './provenance.ts';
import type { Release, TransferSession } from './release.ts';

async function sbomOf(store: Store, { recipe, image, manifest }: BuiltImage): Promise<Descriptor> {
  const records = store.records<Descriptor>('sbom-1');
  const key = keyOf([version, recipe.name, manifest.digest]);
  const known = records.get(key);
  if (known && store.blobs.has(known)) return known;
  const inventory = await (await import('../sbom/inventory.ts')).imageInventory(store, image);
  const document = (await import('../sbom/cyclonedx.ts')).cycloneDx(recipe.name, manifest.digest, inventory);
  const sbom = await writeDocument(store.blobs, 'application/vnd.cyclonedx+json', document);
  records.put(key, sbom);
  return sbom;
}

/** The SBOM and the provenance of each platform's image, by its digest. */
export async function attachmentsOf(session: TransferSession, release: Release): Promise<Map<Digest, Descriptor[]>> {
  const { blobs } = session.store;
  const attachments = new Map<Digest, Descriptor[]>();
  for (const built of release.images) {
    const statement = provenance(built, await inputsOf(session, built.recipe, built.image.platform));
    const stored = await writeDocument(blobs, 'application/vnd.in-toto+json', statement);
    attachments.set(built.manifest.digest, [
      await writeAttachment(blobs, built.manifest, await sbomOf(session.store, built)),
      await writeAttachment(blobs, built.manifest, stored, { 'in-toto.io/predicate-type': SLSA_PROVENANCE }),
    ]);
  }
  return attachments;
}
