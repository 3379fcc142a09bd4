import { FailedError } from '../errors.ts';
import type { StateResult } from '../progress/events.ts';
import type { RenderedPillar, StepDone } from '../salt/protocol.ts';
import { saltRuntime } from '../salt/runtime.ts';
import { SaltProcess } from '../salt/salt-process.ts';
import { CommandCache } from './command-cache.ts';
import { filterChanges } from './filter.ts';
import { checkChanges } from './leaks.ts';
import { outlineOfChanges, readsImpliedBy } from './outline-changes.ts';
import { StepClock } from './step-clock.ts';
import { inlinePillarOf, type StepInput } from './step-input.ts';
import { StepLayers } from './step-layers.ts';
import { hashReads } from './step-reads.ts';
import type { StepRecord } from './step-record.ts';

/** Leads Salt through one step: its pillar first, and then, if asked, its states. */
export class StepRunner {
  private rendered: RenderedPillar | undefined;
  private readonly layers: StepLayers;

  private constructor(
    private readonly input: StepInput,
    private readonly salt: SaltProcess,
    private readonly clock: StepClock,
  ) {
    this.layers = new StepLayers(input, clock);
  }

  static async start(input: StepInput): Promise<StepRunner> {
    const { session, recipe, step, parent, secrets } = input;
    const staged = input.staged();
    const runtime = await saltRuntime(session, recipe.salt, parent.platform);
    const clock = new StepClock();
    const salt = await SaltProcess.start(session, {
      subject: recipe.name,
      image: parent,
      runtime,
      sources: staged.mount,
      timeoutSeconds: step.timeoutSeconds,
      pillarPaths: recipe.pillarFiles,
      job: {
        ...staged.job,
        id: recipe.name,
        mods: step.kind === 'highstate' ? null : step.mods,
        saltenv: step.saltenv ?? null,
        pillarenv: step.pillarenv ?? null,
        exclude: step.exclude,
        pillar: inlinePillarOf(input),
        secrets,
        grains: recipe.grains ?? null,
        keep: recipe.keep,
        watch: Object.keys(input.outline.files),
      },
    });
    return new StepRunner(input, salt, clock);
  }

  async pillar(): Promise<RenderedPillar> {
    return (this.rendered ??= (await this.salt.next()) as RenderedPillar);
  }

  /** Applies the states, and stores nothing but what `layers` does. */
  async apply(layers?: StepLayers): Promise<{ done: StepDone; states: StateResult[] }> {
    await this.pillar();
    const commands = new CommandCache(this.input, this.salt.sandbox.checkpoints, this.clock, (snapshot) =>
      layers?.installed(snapshot),
    );
    this.salt.answer({});
    for (;;) {
      const message = await this.salt.next();
      if (message.type === 'done') {
        return { done: { ...message, reads: [...message.reads, ...commands.reads] }, states: this.salt.states };
      }
      if (message.type === 'command-done') await commands.after(message);
      this.salt.answer(message.type === 'command' ? await commands.before(message) : {});
    }
  }

  /** Applies the states, and stores what they made. */
  async record(): Promise<StepRecord> {
    const { input, salt } = this;
    const madeAt = Date.now();
    const { done, states } = await this.apply(this.layers);
    const status = await salt.sandbox.exited;
    input.session.signal.throwIfAborted();
    if (status !== 0)
      throw new FailedError(`${input.recipe.name}: Salt exited with status ${status} after its last state`);
    const unfiltered = await salt.sandbox.changes();
    const read = [...done.reads, ...readsImpliedBy(unfiltered, input.outline)];
    const reads = hashReads(input, input.staged(), read, (await this.pillar()).hashes);
    const changes = filterChanges(unfiltered, done, input.recipe.keep);
    await checkChanges(input, changes, done);
    const layers = await this.layers.write(changes);
    // The hash of a kept file would let a secret in it be guessed.
    const hasSecrets = Object.keys(input.secrets).length > 0;
    const outline = hasSecrets ? undefined : await outlineOfChanges(changes, this.clock, input.session.signal);
    const { asksForLatest, usesPackages, firstStart } = done;
    return { reads, madeAt, asksForLatest, usesPackages, layers, outline, firstStart, states };
  }

  async close(): Promise<void> {
    await this.layers.close();
    await this.salt.close();
  }
}
