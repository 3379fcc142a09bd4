import { createInterface } from 'node:readline';
import type { Session } from '../build/session.ts';
import type { Mount, Sandbox } from '../engine/engine.ts';
import { FailedError } from '../errors.ts';
import { assignedValues } from '../oci/assignments.ts';
import { DEFAULT_PATH, type Image } from '../oci/model.ts';
import type { StateResult } from '../progress/events.ts';
import { describeFailure, lastLines } from './failure.ts';
import { lentByHost } from './lent.ts';
import type { CommandAnswer, GuestMessage, Job, StepFailed } from './protocol.ts';
import type { SaltRuntime } from './runtime.ts';

export interface SaltRequest {
  readonly subject: string;
  readonly image: Image;
  readonly runtime: SaltRuntime;
  readonly sources: Mount;
  readonly job: Omit<Job, 'env' | 'lent' | 'certificates' | 'online'>;
  readonly timeoutSeconds: number;
  /** The user's path for each of the job's `pillarFiles`. */
  readonly pillarPaths: readonly string[];
}

/** The messages that call for a decision. The others only report. */
export type Question = Extract<GuestMessage, { type: 'pillar' | 'command' | 'command-done' | 'done' }>;

const KEPT_STDERR = 16_384;
const LONGEST_TIMER = 2 ** 31 - 1;

/** Salt, running one step in a sandbox. */
export class SaltProcess {
  readonly states: StateResult[] = [];
  private readonly lines: AsyncIterator<string>;
  private readonly timer: NodeJS.Timeout;
  private stderr = '';
  private timedOut = false;
  private running: string | undefined;

  private constructor(
    private readonly session: Session,
    private readonly request: SaltRequest,
    readonly sandbox: Sandbox,
    private readonly env: Readonly<Record<string, string>>,
  ) {
    this.lines = createInterface({ input: sandbox.stdout })[Symbol.asyncIterator]();
    sandbox.stderr
      .setEncoding('utf8')
      .on('data', (text: string) => (this.stderr = (this.stderr + text).slice(-KEPT_STDERR)));
    // A Salt that has died shows as the end of its output.
    sandbox.stdin.on('error', () => undefined);
    const expire = (): void => {
      this.timedOut = true;
      sandbox.kill('SIGKILL').catch(() => undefined);
    };
    this.timer = setTimeout(expire, Math.min(LONGEST_TIMER, request.timeoutSeconds * 1000));
  }

  static async start(session: Session, request: SaltRequest): Promise<SaltProcess> {
    const { image, runtime, sources } = request;
    const network = session.options.network ?? 'private';
    const lent = lentByHost(network);
    session.mask.add(lent.passwords);
    const env = { ...environmentOf(image, session.epoch), ...lent.env };
    const { certificates } = lent;
    const job: Job = { ...request.job, env, lent: Object.keys(lent.env), certificates, online: network !== 'none' };
    const engine = await session.engine();
    const sandbox = await engine.start(
      {
        layers: image.layers,
        platform: image.platform,
        // Not the image's environment, which could steer this Python. The seed fixes the order of Salt's sets.
        command: {
          args: [runtime.python, '-s', '-P', '-X', 'utf8', '-m', 'bake_guest.driver'],
          env: { PYTHONHASHSEED: '0', LANG: 'C.UTF-8', PATH: DEFAULT_PATH },
          workdir: '/',
        },
        input: `${JSON.stringify(job)}\n`,
        hostname: 'localhost',
        network,
        hostLoopback: lent.hostLoopback,
        resolver: 'image',
        python: runtime.python,
        watched: job.watch,
        family: `${session.project} ${request.subject}`,
        mounts: [
          ...runtime.mounts,
          sources,
          { kind: 'scratch', target: '/.bake/work' },
          { kind: 'cache', name: 'downloads', target: '/.bake/cache' },
        ],
      },
      session.signal,
    );
    return new SaltProcess(session, request, sandbox, env);
  }

  answer(message: CommandAnswer | Record<string, never>): void {
    this.sandbox.stdin.write(`${JSON.stringify(message)}\n`);
  }

  /** Reports progress until Salt needs a decision or is done. Every kind of failure throws. */
  async next(): Promise<Question> {
    const { report, mask } = this.session;
    const { subject } = this.request;
    for (;;) {
      const line = await this.lines.next();
      if (line.done) throw await this.died();
      const message = JSON.parse(line.value) as GuestMessage;
      switch (message.type) {
        case 'failed':
          throw await this.failed(message);
        case 'passwords':
          mask.add(message.values);
          break;
        case 'state-start':
          this.running = `state ${message.id} (${message.function}) in ${message.sls}`;
          report({ subject, ...message });
          break;
        case 'state-end': {
          const { id, sls, outcome, milliseconds } = message;
          this.running = undefined;
          this.states.push({ id: mask.text(id), sls, function: message.function, outcome, milliseconds });
          report({ subject, ...message });
          break;
        }
        case 'note':
          report({ subject, ...message });
          break;
        default:
          return message;
      }
    }
  }

  async close(): Promise<void> {
    clearTimeout(this.timer);
    await this.sandbox.close();
  }

  private async died(): Promise<FailedError> {
    const status = await this.sandbox.exited;
    this.session.signal.throwIfAborted();
    const where = this.running ? `during ${this.running}` : 'outside any state';
    if (this.timedOut) {
      const message = `the step timed out after ${this.request.timeoutSeconds} s, ${where}`;
      return this.error(message, "If it needs longer, raise the step's timeout.");
    }
    const how = status > 128 ? `was killed by signal ${status - 128}` : `exited with status ${status}`;
    return this.error(`Salt ${how} ${where}\n${lastLines(this.session.mask.text(this.stderr))}`.trimEnd());
  }

  private async failed(failure: StepFailed): Promise<FailedError> {
    // Masked before it is cut short and indented, either of which could hide a secret from the mask.
    const masked = JSON.parse(JSON.stringify(failure), (_, value: unknown) =>
      typeof value === 'string' ? this.session.mask.text(value) : value,
    ) as StepFailed;
    const { job, pillarPaths } = this.request;
    const described = job.pillarFiles.reduce(
      (text, name, index) => text.replaceAll(name, () => pillarPaths[index] ?? name),
      describeFailure(masked),
    );
    const error = this.error(described, 'To look around, build again with --on-failure shell.');
    if (this.session.options.onFailure !== 'shell') return error;
    clearTimeout(this.timer);
    const text = `${error.message}\nThis shell is in the failed build, with salt-call ready. Exit it to end the build.`;
    const script = 'printf "%s\\n" "$1"; command -v bash >/dev/null && exec bash; exec sh';
    const env = { ...this.env, TERM: process.env.TERM ?? 'xterm' };
    const shell = await this.sandbox.exec({ args: ['/bin/sh', '-c', script, 'sh', text], env, terminal: true });
    await shell.exited;
    return new FailedError(error.message);
  }

  private error(message: string, hint?: string): FailedError {
    return new FailedError(this.session.mask.text(`${this.request.subject}: ${message}`), { hint });
  }
}

function environmentOf({ config }: Image, epoch: number | undefined): Record<string, string> {
  const own = assignedValues(config.Env);
  return {
    LANG: 'C.UTF-8',
    DEBIAN_FRONTEND: 'noninteractive',
    ...own,
    HOME: '/root',
    USER: 'root',
    PATH: `/.bake/guest/bin:${own.PATH ?? DEFAULT_PATH}`,
    ...(epoch === undefined ? {} : { SOURCE_DATE_EPOCH: String(epoch) }),
  };
}
