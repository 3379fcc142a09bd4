import type { BuildOptions } from '../build/options.ts';
import { withSession } from '../build/session.ts';
import { imageInventory } from '../sbom/inventory.ts';
import { compareConfigs, compareFiles, comparePackages } from './compare.ts';
import type { ConfigDifference, FileDifference, PackageDifference } from './compare.ts';
import { fileReader } from './files.ts';
import { imageNamed } from './operand.ts';

export interface Difference {
  readonly files: readonly FileDifference[];
  readonly packages: readonly PackageDifference[];
  readonly config: readonly ConfigDifference[];
}

/** Compares two images. Each is a recipe, built if need be, or anything that `from` can name. */
export function diff(first: string, second: string, options: BuildOptions = {}): Promise<Difference> {
  return withSession(options, async (session) => {
    const { store, signal } = session;
    const [{ image: before }, { image: after }] = [await imageNamed(session, first), await imageNamed(session, second)];
    const filesOf = fileReader(store.blobs, signal);
    const [old, now] = [await imageInventory(store, before), await imageInventory(store, after)];
    return {
      files: compareFiles(await filesOf(before.layers), await filesOf(after.layers)),
      packages: comparePackages(old.packages, now.packages),
      config: compareConfigs(before.config, after.config),
    };
  });
}
