import { availableParallelism } from 'node:os';
import { resolve } from 'node:path';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Engine } from '../engine/engine.ts';
import { UsageError } from '../errors.ts';
import type { Report } from '../progress/events.ts';
import { Mask } from '../progress/mask.ts';
import { withStore, type Store } from '../store/store.ts';
import type { BuildOptions } from './options.ts';

/** What one library call holds open. */
export interface Session {
  readonly options: BuildOptions;
  readonly project: string;
  readonly store: Store;
  /** Masks each event. */
  readonly report: Report;
  readonly mask: Mask;
  readonly signal: AbortSignal;
  /** In milliseconds. `--refresh` trusts only what was fetched since. */
  readonly started: number;
  /** `SOURCE_DATE_EPOCH`, in seconds. */
  readonly epoch: number | undefined;
  /** Bounds how many steps run at once. */
  readonly limit: LimitFunction;
  /** Opened on first use: a build that is wholly cached needs none. */
  engine(): Promise<Engine>;
}

/** In milliseconds. */
const WORTH_TRIMMING = 10_000;

export async function withSession<T>(options: BuildOptions, job: (session: Session) => Promise<T>): Promise<T> {
  const signal = options.signal ?? new AbortController().signal;
  const mask = new Mask();
  mask.add(Object.values(options.secrets ?? {}));
  const epoch = sourceDateEpoch();
  const started = Date.now();
  let engine: Promise<Engine> | undefined;
  const result = await withStore(options, async (store) => {
    const openEngine = async (): Promise<Engine> => {
      await store.sweep();
      return (await import('../engine/open.ts')).openEngine(store, options.engine);
    };
    try {
      return await job({
        options,
        project: resolve(options.project ?? '.'),
        store,
        report: (event) => options.onEvent?.(mask.event(event)),
        mask,
        signal,
        started,
        epoch,
        limit: pLimit(Math.max(2, availableParallelism())),
        engine: () => (engine ??= openEngine()),
      });
    } finally {
      await (await engine?.catch(() => undefined))?.close();
    }
  });
  // A quick build adds little, and should stay quick.
  if (engine && Date.now() - started > WORTH_TRIMMING)
    await (await import('../store/prune.ts')).trimCache(options.home);
  return result;
}

function sourceDateEpoch(): number | undefined {
  const text = process.env.SOURCE_DATE_EPOCH;
  if (!text) return undefined;
  if (/^\d{1,11}$/.test(text)) return Number(text);
  throw new UsageError(`SOURCE_DATE_EPOCH is ${JSON.stringify(text)}`, { hint: 'Set it to whole seconds since 1970.' });
}
