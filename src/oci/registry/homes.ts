import type { Store } from '../../store/store.ts';
import { keyOf } from '../digest.ts';
import type { Descriptor } from '../model.ts';
import type { Reference } from '../reference.ts';

const KIND = 'blob-homes-1';

/** Notes where blobs were pulled from or pushed to, so that a push elsewhere in that registry can mount them. */
export function rememberHome(store: Store, { registry, repository }: Reference, blobs: readonly Descriptor[]): void {
  for (const { digest } of blobs) store.records<string>(KIND).put(keyOf([registry, digest]), repository);
}

export function otherHome(store: Store, { registry, repository }: Reference, blob: Descriptor): string | undefined {
  const home = store.records<string>(KIND).get(keyOf([registry, blob.digest]));
  return home === repository ? undefined : home;
}
