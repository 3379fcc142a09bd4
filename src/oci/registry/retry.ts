import { setTimeout as sleep } from 'node:timers/promises';
import { MachineError } from '../../errors.ts';
import { TransientError, brokenConnection } from './failure.ts';

const ATTEMPTS = 6;
/** Each of these has already cost a whole timeout. */
const SILENT_ATTEMPTS = 2;
const FIRST_WAIT_SECONDS = 0.1;
const LONGEST_WAIT_SECONDS = 60;

/** Counts one operation's failures, and waits longer after each. */
export class Backoff {
  private failures = 0;
  private silences = 0;

  constructor(
    private readonly registry: string,
    private readonly signal: AbortSignal | undefined,
  ) {}

  /** Returns when it is time to try again, or throws if there is no point. */
  async after(failure: unknown): Promise<void> {
    this.signal?.throwIfAborted();
    const error = brokenConnection(failure, this.registry);
    if (!(error instanceof TransientError)) throw error;
    if (/TIME(D)?OUT/.test((failure as NodeJS.ErrnoException).code ?? '')) this.silences++;
    const seconds = error.waitSeconds ?? FIRST_WAIT_SECONDS * 2 ** this.failures * (1 + Math.random() / 2);
    if (++this.failures === ATTEMPTS || this.silences === SILENT_ATTEMPTS || seconds > LONGEST_WAIT_SECONDS) {
      throw new MachineError(`${error.message} (attempt ${this.failures})`, { hint: error.hint, cause: error });
    }
    await sleep(1000 * seconds, undefined, { signal: this.signal });
  }

  async run<T>(attempt: () => Promise<T>): Promise<T> {
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        await this.after(error);
      }
    }
  }
}
