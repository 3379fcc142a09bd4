import type { ChildProcess } from 'node:child_process';
import { join } from 'node:path';
import type { BuildOptions } from '../build/options.ts';
import { MachineError } from '../errors.ts';
import { packageRoot } from '../package.ts';
import { errorFromReply, type Reply, type Request } from './messages.ts';
import { needsNamespace } from './needed.ts';

/**
 * Makes a library function run in a user namespace when its caller is not root. `name` is what src/index.ts
 * exports it as, and `optionsAt` the place of its options among its arguments.
 */
export function rootless<Args extends unknown[], Result>(
  name: string,
  optionsAt: number,
  call: (...args: Args) => Promise<Result>,
): (...args: Args) => Promise<Result> {
  return async (...args) => {
    const { onEvent, signal, ...options } = (args[optionsAt] ?? {}) as BuildOptions;
    if (!needsNamespace(options.engine)) return call(...args);
    const sent = structuredClone(Object.assign([...args], { [optionsAt]: options }));
    const { startInNamespace } = await import('./namespace.ts');
    const child = await startInNamespace([join(packageRoot, 'dist/lib/rootless/child.js')], { ipc: true });
    if (!child) return call(...args);
    return (await callIn(child, { type: 'call', name, args: sent, optionsAt }, { onEvent, signal })) as Result;
  };
}

async function callIn(child: ChildProcess, request: Request, { onEvent, signal }: BuildOptions): Promise<unknown> {
  // If the child has gone, its end says so.
  const send = (message: Request): unknown => child.send(message, () => undefined);
  const abort = (): unknown => send({ type: 'abort' });
  let last: Reply | undefined;
  let thrown: { readonly error: unknown } | undefined;
  child.on('message', (reply: Reply) => {
    try {
      if (reply.type === 'event') onEvent?.(reply.event);
      else last = reply;
    } catch (error) {
      thrown ??= { error };
      abort();
    }
  });
  send(request);
  if (signal?.aborted) abort();
  signal?.addEventListener('abort', abort);
  await new Promise((resolve) => child.once('close', resolve));
  signal?.removeEventListener('abort', abort);

  if (thrown) throw thrown.error;
  if (last?.type === 'result') return last.value;
  signal?.throwIfAborted();
  if (last?.type === 'error') throw errorFromReply(last);
  throw new MachineError(`bake's process in its user namespace ended early (${child.signalCode ?? child.exitCode})`);
}
