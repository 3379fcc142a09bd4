import { keyOf } from '../oci/digest.ts';
import type { Platform } from '../oci/model.ts';
import type { LayerRecipe } from './made-layer.ts';
import type { Session } from './session.ts';

export interface Bootstrap {
  readonly suite: string;
  readonly mirror: string | undefined;
}

/** Raise it when a bootstrapped base would hold something else. */
const FORMAT = 2;

export function bootstrapRecipe(session: Session, { suite, mirror }: Bootstrap, platform: Platform): LayerRecipe {
  return {
    key: keyOf(['bootstrap', FORMAT, suite, mirror, platform, session.epoch]),
    subject: `debian ${suite}`,
    task: 'bootstrap',
    refreshes: true,
    make: async () => (await import('./mmdebstrap.ts')).bootstrapLayer(session, { suite, mirror }, platform),
  };
}
