import type { BuiltImage } from '../build/options.ts';
import type { Digest } from '../oci/digest.ts';
import type { StateResult } from '../progress/events.ts';

export interface LayerSummary {
  readonly digest: Digest;
  /** Compressed. */
  readonly size: number;
  /** The step, or else what the image's history says. */
  readonly madeBy: string;
  /** The states of that step that changed something. A step with several layers lists them on its last. */
  readonly states: readonly StateResult[];
}

export function layersOf({ image, steps }: Pick<BuiltImage, 'image' | 'steps'>): LayerSummary[] {
  const history = image.history.filter((entry) => !entry.empty_layer);
  return image.layers.map(({ digest, size }, index) => {
    const step = steps.find(({ layers }) => layers.some((layer) => layer.digest === digest));
    const states = step?.layers.at(-1)?.digest === digest ? step.states : [];
    const madeBy = step?.title ?? history[index]?.created_by ?? 'the base';
    return { digest, size, madeBy, states: states.filter(({ outcome }) => outcome === 'changed') };
  });
}
