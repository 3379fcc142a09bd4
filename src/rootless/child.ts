// The program that makes one library call inside a user namespace, for library.ts.
import * as library from '../index.ts';
import type { Event } from '../progress/events.ts';
import { errorToReply, type Reply, type Request } from './messages.ts';

const controller = new AbortController();

async function answer({ name, args, optionsAt }: Extract<Request, { type: 'call' }>): Promise<Reply> {
  const onEvent = (event: Event): unknown => process.send?.({ type: 'event', event } satisfies Reply);
  const options = { ...(args[optionsAt] as object), onEvent, signal: controller.signal };
  try {
    const call = library[name as keyof typeof library] as (...args: unknown[]) => Promise<unknown>;
    return { type: 'result', value: await call(...args.with(optionsAt, options)) };
  } catch (error) {
    return errorToReply(error);
  }
}

// What Ctrl-C means is for the caller to say, through its signal.
process.on('SIGINT', () => undefined);
process.on('message', (request: Request) => {
  if (request.type === 'abort') controller.abort();
  else void answer(request).then((reply) => process.send?.(reply, () => process.exit()));
});
