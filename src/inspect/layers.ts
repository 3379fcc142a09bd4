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

export function summarizeLayers({ image, steps }: Pick<BuiltImage, 'image' | 'steps'>): LayerSummary[] {
  const history = image.history.filter((entry) => !entry.empty_layer);
  // The steps' layers are the image's last. They are matched by position, since two steps can make the same layer.
  const ofSteps = steps.flatMap(({ title, layers, states }) => {
    const changed = states.filter(({ outcome }) => outcome === 'changed');
    return layers.map((_, index) => ({ madeBy: title, states: index === layers.length - 1 ? changed : [] }));
  });
  const baseLayers = image.layers.length - ofSteps.length;
  return image.layers.map(({ digest, size }, index) => ({
    digest,
    size,
    ...(ofSteps[index - baseLayers] ?? { madeBy: history[index]?.created_by ?? 'the base', states: [] }),
  }));
}
