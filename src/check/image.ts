import { setTimeout as sleep } from 'node:timers/promises';
import type { BuiltImage } from '../build/options.ts';
import type { Session } from '../build/session.ts';
import type { Sandbox } from '../engine/engine.ts';
import type { Check } from '../recipe/recipe.ts';
import { imageCommand, startImage, type StartOptions } from '../run/start.ts';
import { outputOf } from './output.ts';
import { runCheck, type CheckResult, type CommandOutput } from './run.ts';

/** Waits for input that never comes. */
const IDLE = ['/bin/sh', '-c', 'read -r line'];

/** How long after a failed exec the container's end may be reported. */
const EXIT_NOTICE_MS = 5000;

/** Runs a recipe's tests in its image. */
export async function checkImage(session: Session, built: BuiltImage, options: StartOptions): Promise<CheckResult[]> {
  const containers = new TestContainers(session, built, options);
  try {
    const results: CheckResult[] = [];
    for (const check of built.recipe.tests) results.push(await containers.run(check));
    const { crash } = containers;
    if (!crash) return results;
    const { exitCode, ...output } = crash;
    const failure = `exited with status ${exitCode}`;
    const name = "the image's command";
    return [{ subject: built.recipe.name, name, milliseconds: 0, failure, ...output }, ...results];
  } finally {
    await containers.close();
  }
}

/** The image running its own command, and an idle one for when that is not wanted or is over. Each starts on demand. */
class TestContainers {
  private main: Sandbox | undefined;
  private idle: Sandbox | undefined;
  private ending: Promise<unknown> | undefined;
  private ended: CommandOutput | undefined;

  constructor(
    private readonly session: Session,
    private readonly built: BuiltImage,
    private readonly options: StartOptions,
  ) {}

  get crash(): CommandOutput | undefined {
    return this.ended?.exitCode === 0 ? undefined : this.ended;
  }

  async run(check: Check): Promise<CheckResult> {
    const { Entrypoint = [], Cmd = [] } = this.built.image.config;
    const starts = check.start !== false && Entrypoint.length + Cmd.length > 0;
    // Outside the check, whose timeout is not for unpacking layers.
    const first = await (starts ? this.startMain() : this.startIdle());
    let final = false;
    const execute = async (args: readonly string[]): Promise<CommandOutput> => {
      final = !starts || this.ended !== undefined;
      if (starts && this.crash) return { exitCode: 1, stdout: '', stderr: "not run: the image's command has failed" };
      return this.execute(final ? await this.startIdle() : first, args);
    };
    const { report, signal } = this.session;
    return runCheck(check, { subject: this.built.recipe.name, execute, worthRetrying: () => !final, report, signal });
  }

  async close(): Promise<void> {
    await Promise.all([this.main?.close(), this.idle?.close()]);
  }

  private async execute(sandbox: Sandbox, args: readonly string[]): Promise<CommandOutput> {
    try {
      return await outputOf(await sandbox.exec(imageCommand(this.built.image, args, this.options)));
    } catch (error) {
      if (sandbox === this.main) await Promise.race([this.ending, sleep(EXIT_NOTICE_MS, undefined, { ref: false })]);
      if (sandbox !== this.main || !this.ended) throw error;
      return { exitCode: 1, stdout: '', stderr: 'the container has stopped' };
    }
  }

  private async startMain(): Promise<Sandbox> {
    this.main ??= await this.start(this.options);
    // If the sandbox itself breaks, the next exec says so.
    this.ending ??= outputOf(this.main)
      .then((output) => (this.ended = output))
      .catch(() => undefined);
    return this.main;
  }

  private async startIdle(): Promise<Sandbox> {
    return (this.idle ??= await this.start({ ...this.options, entrypoint: IDLE }));
  }

  private async start(options: StartOptions): Promise<Sandbox> {
    return startImage(await this.session.engine(), this.built.image, options, this.session.signal);
  }
}
