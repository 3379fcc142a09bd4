import type { Store } from '../store/store.ts';
import type { Engine, EngineName } from './engine.ts';

/** The named engine. */
export async function openEngine(store: Store, name: EngineName | undefined): Promise<Engine> {
  if (name === 'docker') throw new Error('no Docker engine');
  const { openNativeEngine } = await import('./native/engine.ts');
  return openNativeEngine(store);
}
