import { setTimeout as sleep } from 'node:timers/promises';
import type Dockerode from 'dockerode';
import { ownedContainers, type NodeContainer } from '../cluster/owned.ts';
import type { Agent } from './agent.ts';
import { outcomeOf, type Outcome } from './outcome.ts';

/** A node did not answer, or did not finish. The message does not name it. */
export class SilenceError extends Error {}

/** How often a wait looks at the node's container. */
const TICK_MS = 1000;
/** A running job is looked for this often, and given up after `MISSES` looks in a row fail. */
const PROBE_MS = 15_000;
const MISSES = 3;
const FIRST_REPING_MS = 2000;

/** Jobs on single minions, which end in an answer or a reason: Salt's own client may wait for ever, or say nothing. */
export class Minions {
  private readonly answering = new Set<string>();
  private listing: { readonly at: number; readonly containers: Promise<NodeContainer[]> } | undefined;

  constructor(
    private readonly agent: Agent,
    private readonly docker: Dockerode,
    private readonly scenario: string,
    private readonly signal: AbortSignal,
  ) {}

  /**
   * Pings until the minion answers: a job that is published before a minion has subscribed is lost. A minion that is
   * `starting` will say when it is up, so it is pinged then, and only rarely before.
   */
  async ping(minion: string, seconds: number, starting = false): Promise<void> {
    this.answering.delete(minion);
    const deadline = performance.now() + seconds * 1000;
    const answers: Promise<unknown>[] = [];
    let started = this.agent.started(minion);
    for (let pause = FIRST_REPING_MS * (starting ? 5 : 1); performance.now() < deadline; pause *= 1.5) {
      await this.requireRunning(minion);
      const published = this.agent.publish(minion, 'test.ping');
      answers.push(published.then(({ returned }) => returned));
      const answered = Promise.race(answers).then(() => 'answered');
      const until = Math.min(performance.now() + Math.min(pause, PROBE_MS), deadline);
      const event = await this.watch(minion, Promise.race([answered, started.then(() => 'started')]), until);
      if (event === 'answered') return void this.answering.add(minion);
      if (event === 'started') [started, pause] = [this.agent.started(minion), FIRST_REPING_MS / 1.5];
    }
    throw new SilenceError(`did not answer within ${seconds} s`);
  }

  /** Runs a function, and kills it if it outlasts `seconds`. */
  async call(minion: string, name: string, kwargs: object, seconds: number): Promise<Outcome> {
    const deadline = performance.now() + seconds * 1000;
    if (!this.answering.has(minion)) await this.ping(minion, Math.min(seconds, (2 * PROBE_MS) / 1000));
    await this.requireRunning(minion);
    const { jid, returned } = await this.agent.publish(minion, name, kwargs);
    let misses = 0;
    while (misses < MISSES) {
      const result = await this.watch(minion, returned, Math.min(performance.now() + PROBE_MS, deadline));
      if (result) return outcomeOf(name, result);
      if (performance.now() >= deadline) {
        const kill = await this.agent.publish(minion, 'saltutil.kill_job', { jid });
        await this.watch(minion, kill.returned, performance.now() + PROBE_MS);
        throw new SilenceError(`did not finish within ${seconds} s`);
      }
      misses++;
      const probe = await this.agent.publish(minion, 'saltutil.find_job', { jid });
      void probe.returned.then(({ value }) => {
        if ((value as { jid?: string } | null)?.jid === jid) misses = 0;
      });
    }
    this.answering.delete(minion);
    throw new SilenceError('stopped answering, or lost the job');
  }

  /** Waits for a promise until a time, while the node's container runs. */
  private async watch<T>(minion: string, promise: Promise<T>, until: number): Promise<T | undefined> {
    for (;;) {
      const over = new AbortController();
      const tick = sleep(Math.max(1, Math.min(TICK_MS, until - performance.now())), undefined, { signal: over.signal });
      const result = await Promise.race([promise, this.agent.lost, tick]).finally(() => over.abort());
      this.signal.throwIfAborted();
      if (result !== undefined || performance.now() >= until) return result;
      await this.requireRunning(minion);
    }
  }

  /** One listing a tick serves every node. */
  private async requireRunning(minion: string): Promise<void> {
    if (!this.listing || performance.now() - this.listing.at > TICK_MS) {
      this.listing = { at: performance.now(), containers: ownedContainers(this.docker, this.scenario) };
    }
    const state = (await this.listing.containers).find(({ name }) => name === minion)?.state;
    if (state === 'running') return;
    this.answering.delete(minion);
    throw new SilenceError(state ? `is not running (its container is ${state})` : 'has no container');
  }
}
