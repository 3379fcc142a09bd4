import type Dockerode from 'dockerode';
import type { Cleanup } from './context.ts';

/** The status of a command that SIGKILL ended. */
export const KILLED = 137;

export function killOnAbort(container: Dockerode.Container, cleanup: Cleanup, signal: AbortSignal): void {
  // It fails if the container has ended; closing removes it in any case.
  const kill = (): void => void container.kill().catch(() => undefined);
  signal.addEventListener('abort', kill);
  cleanup.add(() => signal.removeEventListener('abort', kill));
  signal.throwIfAborted();
}
