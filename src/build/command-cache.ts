import type { Checkpoints } from '../engine/engine.ts';
import { keyOf } from '../oci/digest.ts';
import type { Change } from '../oci/entry.ts';
import { version } from '../package.ts';
import type { CommandAnswer, CommandDone, CommandOutput, ImageRead, PackageCommand } from '../salt/protocol.ts';
import type { Records } from '../store/records.ts';
import { fingerprint } from './fingerprint.ts';
import { holdsSecret } from './leaks.ts';
import { changedFile, seenIn, stacked, type Outline, type Seen } from './outline.ts';
import { outlineOfChanges, readsImpliedBy } from './outline-changes.ts';
import { isOutdated } from './step-cache.ts';
import type { StepClock } from './step-clock.ts';
import type { StepInput } from './step-input.ts';

interface CommandRecord {
  readonly snapshot: string;
  /** Stands for the snapshot in later keys. */
  readonly shape: string;
  readonly output: CommandOutput;
  readonly seen: Seen;
  readonly madeAt: number;
  readonly endedAt: number;
}

/** Each takes up to two of the 500 layers that an overlay can have, and the image takes up to 125. */
const MOST_COMMANDS = 180;

/** Skips a package manager's command that ran before on files of the same shape, and saw the same in them. */
export class CommandCache {
  /** What the step's commands read, whether they ran or not. */
  readonly reads: ImageRead[] = [];
  private readonly records: Records<CommandRecord>;
  /** The files below the pending changes. */
  private below: Outline;
  private count = 0;
  private running: { readonly key: string; readonly madeAt: number; readonly hasBasis: boolean } | undefined;

  /** `installed` is told what each command that did run has made. */
  constructor(
    private readonly input: StepInput,
    private readonly checkpoints: Checkpoints,
    private readonly clock: StepClock,
    private readonly installed?: (snapshot: readonly Change[]) => void,
  ) {
    this.records = input.session.store.records('commands');
    this.below = input.outline;
  }

  /** Answers with the recorded output, once the command's files are in place, or with whether to record it. */
  async before(command: PackageCommand): Promise<CommandAnswer> {
    const { session, recipe, parent } = this.input;
    const pending = await this.checkpoints.pending();
    if (++this.count > MOST_COMMANDS || (await holdsSecret(this.input, JSON.stringify(command.inputs), pending))) {
      return { record: false };
    }
    this.below = stacked(this.below, await outlineOfChanges(pending, this.clock, session.signal));
    const setting = [version, (await session.engine()).name, parent.platform, session.options.network ?? 'private'];
    const key = keyOf([setting, command.basis ?? this.below.shape, command.inputs]);
    const found = await this.restore(key, command);
    session.report({ type: 'command', subject: recipe.name, command: command.title, cached: found !== undefined });
    if (found) {
      this.advance(found);
      return { output: found.output };
    }
    await this.checkpoints.settle();
    this.running = { key, madeAt: Date.now(), hasBasis: command.basis !== null };
    return { record: true, watch: Object.keys(this.below.files) };
  }

  /** The command succeeded, and left nothing running. */
  async after({ output, reads }: CommandDone): Promise<void> {
    const { running } = this;
    this.running = undefined;
    const text = output.map((stream) => Buffer.from(stream ?? '', 'base64').toString()).join('\n');
    if (!running || (await holdsSecret(this.input, text, []))) return;
    const snapshot = await this.checkpoints.seal();
    const made = this.checkpoints.latest();
    const seen = running.hasBasis ? [] : seenIn(this.below, [...reads, ...readsImpliedBy(made, this.below)]);
    const shape = running.hasBasis ? await this.shapeByContent(made) : snapshot;
    const record = { snapshot, shape, output, seen, madeAt: running.madeAt, endedAt: Date.now() };
    this.records.put(`${running.key}/${keyOf(seen)}`, record);
    this.advance(record);
    this.installed?.(made);
  }

  /** So that a refresh which finds nothing new leaves the installs after it cached. */
  private shapeByContent(made: readonly Change[]): Promise<string> {
    const unsealed = made.map((change) => ({ ...change, snapshot: undefined }));
    return fingerprint(unsealed, this.clock, this.input.session.signal);
  }

  /** Puts in place the files of the newest run that fits. */
  private async restore(key: string, command: PackageCommand): Promise<CommandRecord | undefined> {
    const { session, noCache } = this.input;
    const mayAge = command.expires || session.options.refresh;
    const fitting = (noCache ? [] : this.records.latestFirst(key))
      .filter(({ record }) => !changedFile(this.below, record.seen) && !(mayAge && isOutdated(session, record.madeAt)))
      .sort((a, b) => b.record.madeAt - a.record.madeAt);
    for (const found of fitting) {
      if (!(await this.checkpoints.restore(found.record.snapshot))) continue;
      this.records.touch(found.key);
      return found.record;
    }
    return undefined;
  }

  private advance({ shape, seen, madeAt, endedAt }: CommandRecord): void {
    this.clock.include(madeAt, endedAt);
    this.below = stacked(this.below, { shape, files: {} });
    for (const [read] of seen) this.reads.push(read);
  }
}
