import { constants } from 'node:os';
import type { Sandbox } from '../engine/engine.ts';

/** SIGTERM becomes the image's stop signal. A third request to stop kills the container. */
export function forwardSignals(sandbox: Sandbox, stopSignal = 'SIGTERM'): () => void {
  let requests = 0;
  const forward = (signal: NodeJS.Signals): void => {
    const stops = signal === 'SIGINT' || signal === 'SIGTERM';
    const meant = signal === 'SIGTERM' ? signalNamed(stopSignal) : signal;
    sandbox.kill(stops && ++requests >= 3 ? 'SIGKILL' : meant).catch(() => undefined);
  };
  const signals = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR1', 'SIGUSR2'] as const;
  const displaced = signals.map((signal) => {
    const others = process.rawListeners(signal) as NodeJS.SignalsListener[];
    process.on(signal, forward);
    for (const other of others) process.off(signal, other);
    return { signal, others };
  });
  return () => {
    for (const { signal, others } of displaced) {
      for (const other of others) process.on(signal, other);
      process.off(signal, forward);
    }
  };
}

/** An image may write `SIGQUIT`, `QUIT` or `3`. */
function signalNamed(text: string): NodeJS.Signals {
  const spellings = ([name, number]: [string, number]): string[] => [name, name.slice(3), String(number)];
  const found = Object.entries(constants.signals).find((signal) => spellings(signal).includes(text.toUpperCase()));
  return (found?.[0] ?? 'SIGTERM') as NodeJS.Signals;
}
