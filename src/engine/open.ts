import { MachineError } from '../errors.ts';
import type { Store } from '../store/store.ts';
import type { Engine, EngineName } from './engine.ts';

const OPENERS: Record<EngineName, (store: Store) => Promise<Engine>> = {
  native: async (store) => (await import('./native/engine.ts')).openNativeEngine(store),
  docker: async (store) => (await import('./docker/engine.ts')).openDockerEngine(store),
};

/** The named engine. With no name: the native one where it can run, else Docker or Podman. */
export async function openEngine(store: Store, name: EngineName | undefined): Promise<Engine> {
  if (name) return OPENERS[name](store);
  const failures: MachineError[] = [];
  for (const open of Object.values(OPENERS)) {
    try {
      return await open(store);
    } catch (error) {
      if (!(error instanceof MachineError)) throw error;
      failures.push(error);
    }
  }
  throw new MachineError(`no engine can run here: ${failures.map(({ message }) => message).join('; and ')}`, {
    hint: failures.flatMap(({ hint }) => hint ?? []).join('\nOr: '),
    cause: failures[0],
  });
}
