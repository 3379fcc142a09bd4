import { MachineError } from '../../errors.ts';
import type { Store } from '../../store/store.ts';
import { importImage, type Imported } from '../import.ts';
import type { Platform } from '../model.ts';
import { formatReference, type Reference } from '../reference.ts';
import type { ConnectionOptions } from './connection.ts';
import { rememberHome } from './homes.ts';
import { withRepository } from './repository.ts';

/** Fetches one platform's image. Layers that the store has are not fetched again. */
export function pullImage(
  store: Store,
  reference: Reference,
  platform: Platform,
  options: ConnectionOptions = {},
): Promise<Imported> {
  return withRepository(reference, { ...options, access: 'pull' }, async (repository) => {
    const root = await repository.getManifest(reference.digest ?? reference.tag!);
    if (!root) {
      throw new MachineError(`there is no image ${formatReference(reference)}`, {
        hint: 'Check its name and tag. Some registries hide a private image until you log in.',
      });
    }
    const imported = await importImage(repository, store.blobs, root.descriptor, platform, options.signal);
    rememberHome(store, reference, imported.image.layers);
    return imported;
  });
}
