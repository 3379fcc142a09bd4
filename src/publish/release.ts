import type { BuildOptions, BuiltImage } from '../build/options.ts';
import type { Blobs } from '../oci/blobs.ts';
import { indexOf, plainDescriptor, writeDocument } from '../oci/manifest.ts';
import { MediaType, type Descriptor } from '../oci/model.ts';
import type { Report } from '../progress/events.ts';
import type { Store } from '../store/store.ts';

/** The part of a build's session that moving images needs. */
export interface TransferSession {
  readonly store: Store;
  readonly report: Report;
  readonly signal: AbortSignal;
  readonly options: BuildOptions;
}

/** One recipe's images, as they are published. */
export interface Release {
  readonly name: string;
  /** One for each platform. */
  readonly images: readonly BuiltImage[];
  /** The manifest, or the index of several. */
  readonly root: Descriptor;
}

export async function releasesOf(blobs: Blobs, built: readonly BuiltImage[]): Promise<Release[]> {
  const releases: Release[] = [];
  for (const name of new Set(built.map(({ recipe }) => recipe.name))) {
    const own = built.filter(({ recipe }) => recipe.name === name);
    const images = [...new Map(own.map((image) => [image.manifest.digest, image])).values()];
    const entries = images.map(({ manifest, image }) => ({ ...plainDescriptor(manifest), platform: image.platform }));
    const root = entries.length === 1 ? entries[0]! : await writeDocument(blobs, MediaType.index, indexOf(entries));
    releases.push({ name, images, root });
  }
  return releases;
}
