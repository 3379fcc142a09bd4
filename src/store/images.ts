import { keyOf } from '../oci/digest.ts';
import type { Descriptor, Layer, Platform } from '../oci/model.ts';
import type { Records } from './records.ts';
import { withStore, type Store } from './store.ts';

/** The last image that a recipe built for a platform. Pruning never removes one. */
export interface NamedImage {
  readonly name: string;
  /** The recipe. */
  readonly file: string;
  readonly platform: Platform;
  readonly created: string | undefined;
  readonly manifest: Descriptor;
  readonly layers: readonly Layer[];
}

function namedImages(store: Store): Records<NamedImage> {
  return store.records('images');
}

export function nameImage(store: Store, image: NamedImage): void {
  const key = keyOf([image.file, image.platform]);
  if (namedImages(store).get(key)?.manifest.digest !== image.manifest.digest) namedImages(store).put(key, image);
}

/** The images in the store, by name. */
export function images(options: Parameters<typeof withStore>[0] = {}): Promise<NamedImage[]> {
  return withStore(options, (store) => {
    const all = namedImages(store)
      .latestFirst('')
      .map(({ record }) => record);
    return Promise.resolve(all.sort((a, b) => a.name.localeCompare(b.name)));
  });
}
