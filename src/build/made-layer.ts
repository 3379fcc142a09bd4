import type { Layer } from '../oci/model.ts';
import { task } from '../progress/events.ts';
import type { Records } from '../store/records.ts';
import type { Store } from '../store/store.ts';
import type { Session } from './session.ts';

/** A layer that bake makes with no Salt: a bootstrapped base, or a part of the Salt runtime. */
export interface MadeLayer {
  readonly layer: Layer;
  readonly madeAt: number;
}

export interface LayerRecipe {
  /** A hash of all that decides the content. It holds nothing of the host. */
  readonly key: string;
  readonly subject: string;
  readonly task: string;
  /** Whether `--refresh` makes it again. */
  readonly refreshes?: boolean;
  readonly make: () => Promise<Layer>;
}

export function madeLayers(store: Store): Records<MadeLayer> {
  return store.records('made');
}

export function findMadeLayer(session: Session, { key, refreshes }: LayerRecipe): MadeLayer | undefined {
  const { store, options, started } = session;
  const found = madeLayers(store).get(key);
  if (!found?.layer || !store.blobs.has(found.layer)) return undefined;
  if (refreshes && options.refresh && found.madeAt < started) return undefined;
  madeLayers(store).touch(key);
  return found;
}

/** Makes the layer once, however many builds want it at the same time. */
export async function madeLayer(session: Session, recipe: LayerRecipe): Promise<MadeLayer> {
  const { store, signal, report } = session;
  const make = async (): Promise<MadeLayer> => {
    const layer = await task(report, { subject: recipe.subject, task: recipe.task }, recipe.make);
    const made = { layer, madeAt: Date.now() };
    madeLayers(store).put(recipe.key, made);
    return made;
  };
  return (
    findMadeLayer(session, recipe) ??
    store.exclusively(`make ${recipe.key}`, signal, async () => findMadeLayer(session, recipe) ?? make())
  );
}
