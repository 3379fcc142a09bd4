import { FailedError } from '../errors.ts';
import { squash } from '../oci/changes.ts';
import { keyOf } from '../oci/digest.ts';
import type { Change } from '../oci/entry.ts';
import { writeLayer } from '../oci/layer.ts';
import type { Layer } from '../oci/model.ts';
import { noteLayer } from '../sbom/inventory.ts';
import { fingerprint } from './fingerprint.ts';
import { bulkParts, restOf } from './split.ts';
import type { StepClock } from './step-clock.ts';
import type { StepInput } from './step-input.ts';

/** Docker runs no image of more than 127 layers. From half of that on, each step makes only one. */
const MOST_LAYERS = 125;

interface EarlyLayer {
  readonly key: Promise<string>;
  readonly layer: Promise<Layer>;
  readonly cancel: AbortController;
}

/** Cuts one step's changes into layers, and stores them. */
export class StepLayers {
  private readonly early: EarlyLayer[] = [];

  constructor(
    private readonly input: StepInput,
    private readonly clock: StepClock,
  ) {}

  /** Starts on an install's layer while later states run. It is used if they leave its files alone. */
  installed(snapshot: readonly Change[]): void {
    const { session, secrets } = this.input;
    // Nothing is stored before it has been searched for secrets.
    if (Object.keys(secrets).length > 0) return;
    for (const part of bulkParts(squash([snapshot], () => []))) {
      const cancel = new AbortController();
      const signal = AbortSignal.any([cancel.signal, session.signal]);
      const key = this.keyOf(part, signal);
      const layer = key.then((name) => this.store(name, part, signal));
      layer.catch(() => undefined); // It is awaited if it is wanted.
      this.early.push({ key, layer, cancel });
    }
  }

  async write(changes: readonly Change[]): Promise<Layer[]> {
    const { session, parent, recipe } = this.input;
    if (parent.layers.length >= MOST_LAYERS) {
      throw new FailedError(`${recipe.name}: the image would have more than ${MOST_LAYERS} layers`, {
        hint: 'Apply several SLS in one step.',
      });
    }
    const bulk = bulkParts(changes).slice(0, Math.max(0, MOST_LAYERS / 2 - parent.layers.length));
    const parts = [...bulk, restOf(changes, bulk)].filter((part) => part.length > 0);
    const keys = await Promise.all(parts.map((part) => this.keyOf(part, session.signal)));
    const begun = new Map<string, EarlyLayer>();
    for (const early of this.early) {
      const key = await early.key;
      if (keys.includes(key)) begun.set(key, early);
      else early.cancel.abort();
    }
    const layers = keys.map(
      (key, index) => begun.get(key)?.layer ?? this.store(key, parts[index] ?? [], session.signal),
    );
    await Promise.allSettled(layers);
    return Promise.all(layers);
  }

  /** Ends the work on layers that will not be needed. */
  async close(): Promise<void> {
    for (const { cancel } of this.early) cancel.abort();
    await Promise.allSettled(this.early.map(({ layer }) => layer));
  }

  private async keyOf(part: readonly Change[], signal: AbortSignal): Promise<string> {
    return keyOf([await fingerprint(part, this.clock, signal), this.input.session.epoch]);
  }

  /** A part equal to one that was stored before gives that very layer, with no compressing. */
  private async store(key: string, part: readonly Change[], signal: AbortSignal): Promise<Layer> {
    const { session, recipe, index } = this.input;
    const { store, epoch = Infinity } = session;
    const known = store.records<Layer>('layers');
    const found = known.get(key);
    if (found && store.blobs.has(found)) {
      known.touch(key);
      return found;
    }
    const engine = await session.engine();
    const clamped = part.map((change) => (change.mtime > epoch ? { ...change, mtime: epoch } : change));
    const written = writeLayer(store.blobs, clamped, signal);
    // If preparing fails, the next step unpacks the layer, and reports what is wrong.
    await Promise.allSettled([written, index + 1 < recipe.steps.length && engine.prepare?.(clamped, written, signal)]);
    const layer = await written;
    await noteLayer(store, layer, part);
    known.put(key, layer);
    return layer;
  }
}
