import type { Checkpoints } from '../engine/engine.ts';
import { keyOf } from '../oci/digest.ts';
import { version } from '../package.ts';
import type { CommandOutput, PackageCommand } from '../salt/protocol.ts';
import type { Records } from '../store/records.ts';
import { fingerprint } from './fingerprint.ts';
import { holdsSecret } from './leaks.ts';
import { isOutdated } from './step-cache.ts';
import type { StepInput } from './step-input.ts';
import type { StepLayers } from './step-layers.ts';

export interface CommandRecord {
  readonly snapshot: string;
  readonly output: CommandOutput;
  readonly madeAt: number;
}

/** apt rebuilds these, never twice alike, and they reach no layer. */
const UNSTABLE = /^var\/cache\/apt\/(src)?pkgcache\.bin$/;

/** Skips a package manager's command that ran on the same files before, within one step. */
export class CommandCache {
  private readonly records: Records<CommandRecord>;
  /** Names the files below the pending changes. */
  private below: string;
  private running: { readonly key: string; readonly madeAt: number } | undefined;

  constructor(
    private readonly input: StepInput,
    private readonly checkpoints: Checkpoints,
    private readonly started: number,
    private readonly layers: StepLayers | undefined,
  ) {
    const { session, parent } = input;
    this.records = session.store.records('commands');
    this.below = keyOf([
      version,
      parent.layers.map(({ diffId }) => diffId),
      parent.platform,
      session.options.network ?? 'private',
    ]);
  }

  /** Answers with the recorded output, once the command's files are in place, or with whether to record it. */
  async before(command: PackageCommand): Promise<{ output: CommandOutput } | { record: boolean }> {
    const { session, recipe, noCache } = this.input;
    const pending = (await this.checkpoints.pending()).filter(({ path }) => !UNSTABLE.test(path));
    this.layers?.madeByStates(pending);
    if (await holdsSecret(this.input, JSON.stringify(command.inputs), pending)) return { record: false };
    const engine = (await session.engine()).name;
    const key = keyOf([engine, this.below, await fingerprint(pending, this.started, session.signal), command.inputs]);
    const found = noCache ? undefined : this.records.get(key);
    const mayAge = command.expires || session.options.refresh;
    const cached =
      !!found && !(mayAge && isOutdated(session, found.madeAt)) && (await this.checkpoints.restore(found.snapshot));
    session.report({ type: 'command', subject: recipe.name, command: command.title, cached });
    if (!cached) {
      this.running = { key, madeAt: Date.now() };
      return { record: true };
    }
    this.records.touch(key);
    this.below = found.snapshot;
    return { output: found.output };
  }

  /** The command succeeded, and left nothing running. */
  async after(output: CommandOutput): Promise<Record<string, never>> {
    const text = output.map((stream) => Buffer.from(stream ?? '', 'base64').toString()).join('\n');
    if (this.running && !(await holdsSecret(this.input, text, []))) {
      this.below = await this.checkpoints.seal();
      this.records.put(this.running.key, { snapshot: this.below, output, madeAt: this.running.madeAt });
      this.layers?.installed(this.checkpoints.latest());
    }
    this.running = undefined;
    return {};
  }
}
