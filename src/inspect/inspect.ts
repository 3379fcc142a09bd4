import type { BuildOptions } from '../build/options.ts';
import { withSession } from '../build/session.ts';
import type { Digest } from '../oci/digest.ts';
import type { Platform, RunConfig } from '../oci/model.ts';
import { summarizeLayers, type LayerSummary } from './layers.ts';
import { imageNamed } from './operand.ts';

export interface Inspection {
  /** Of the manifest as bake writes it. */
  readonly digest: Digest;
  readonly platform: Platform;
  /** Of all layers, compressed. */
  readonly size: number;
  readonly config: RunConfig;
  readonly layers: readonly LayerSummary[];
}

/** Describes a recipe's image, built if need be, or any image that `from` can name. */
export function inspect(name: string, options: BuildOptions = {}): Promise<Inspection> {
  return withSession(options, async (session) => {
    const built = await imageNamed(session, name);
    const { platform, config } = built.image;
    const layers = summarizeLayers(built);
    const size = layers.reduce((sum, layer) => sum + layer.size, 0);
    return { digest: built.manifest.digest, platform, size, config, layers };
  });
}
