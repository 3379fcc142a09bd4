import type { Blobs } from './blobs.ts';
import { plainDescriptor, writeDocument } from './manifest.ts';
import { MediaType, type Descriptor } from './model.ts';

/** Stores a manifest that refers to `subject` and carries one JSON document. The subject itself does not change. */
export async function writeAttachment(
  blobs: Blobs,
  subject: Descriptor,
  document: Descriptor,
  annotations?: Readonly<Record<string, string>>,
): Promise<Descriptor> {
  const kind = { artifactType: document.mediaType, ...(annotations && { annotations }) };
  const manifest = await writeDocument(blobs, MediaType.manifest, {
    schemaVersion: 2,
    mediaType: MediaType.manifest,
    ...kind,
    config: await writeDocument(blobs, 'application/vnd.oci.empty.v1+json', {}),
    layers: [document],
    subject: plainDescriptor(subject),
  });
  return { ...manifest, ...kind };
}
