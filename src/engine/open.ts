import { MachineError } from '../errors.ts';
import type { Store } from '../store/store.ts';
import type { Engine, EngineName } from './engine.ts';

/** The named engine. */
export async function openEngine(store: Store, name: EngineName | undefined): Promise<Engine> {
  if (name === 'docker') throw new MachineError('this bake has no Docker engine', { hint: 'Use --engine native.' });
  const { openNativeEngine } = await import('./native/engine.ts');
  return openNativeEngine(store);
}
