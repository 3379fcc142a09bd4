import { randomInt } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type Dockerode from 'dockerode';
import { startExec } from '../../engine/docker/exec.ts';
import type { Process } from '../../engine/engine.ts';
import { FailedError } from '../../errors.ts';
import { outputTail } from '../../progress/format.ts';
import { OWN } from '../cluster/paths.ts';
import { MASTER } from '../plan.ts';

const PYTHON = '/opt/salt/bin/python';
const REQUEST_SECONDS = 600;

/** What a minion sent back for a job. */
export interface JobReturn {
  readonly value: unknown;
  readonly code: number | null;
}

interface Job {
  readonly jid: string;
  readonly minions: Set<string>;
  readonly sent: Promise<unknown>;
}

interface Requests {
  publish: [{ jid: string; minions: string[]; function: string; kwargs: object }, null];
  resolve: [{ target: string }, string[]];
  passwords: [{ minion: string }, string[]];
  /** Gives, by minion, the references that got a stand-in. */
  prepare: [{ model: { master: string; minions: string[]; standIns: boolean } | null }, Record<string, string[]>];
}

type Message =
  | { readonly request: number; readonly result?: unknown; readonly error?: string }
  | ({ readonly jid: string; readonly minion: string } & JobReturn)
  | { readonly started: string };

/** The host's end of bake_guest/deploy/agent.py, which holds a Salt client on the master. */
export class Agent {
  /** Rejects when the agent is gone: every wait races it. */
  readonly lost: Promise<never>;
  private readonly messages = new EventEmitter().setMaxListeners(0);
  private readonly unsent = new Map<string, Job>();
  private requests = 0;

  private constructor(private readonly running: Process) {
    createInterface({ input: running.stdout }).on('line', (line) => this.dispatch(line));
    this.lost = Promise.all([running.exited, text(running.stderr)]).then(([status, stderr]) => {
      const detail = outputTail(stderr, 5).join('\n');
      throw new FailedError(`${MASTER}: the Salt client ended with status ${status}\n${detail}`.trim(), {
        hint: 'See whether the master is running, with `bake status` and `bake logs`.',
      });
    });
    this.lost.catch(() => undefined);
  }

  static async start(master: Dockerode.Container, signal: AbortSignal): Promise<Agent> {
    const command = { args: [PYTHON, '-m', 'bake_guest.deploy.agent'], workdir: OWN };
    return new Agent(await startExec(master, command, signal));
  }

  request<Name extends keyof Requests>(name: Name, args: Requests[Name][0]): Promise<Requests[Name][1]> {
    const id = ++this.requests;
    const answer = new Promise<Requests[Name][1]>((resolve, reject) => {
      const silence = new FailedError(`${MASTER}: Salt did not respond within ${REQUEST_SECONDS} s`);
      setTimeout(reject, REQUEST_SECONDS * 1000, silence).unref();
      this.messages.once(`request ${id}`, ({ result, error }: { result: Requests[Name][1]; error?: string }) =>
        error === undefined ? resolve(result) : reject(new FailedError(`${MASTER}: ${error.trim()}`)),
      );
    });
    this.running.stdin.write(`${JSON.stringify({ id, do: name, with: args })}\n`);
    return Promise.race([answer, this.lost]);
  }

  /**
   * Sends a job to a minion. `returned` never settles if the minion does not answer. Like calls of one moment become
   * one job, since every minion must decrypt each job to learn whom it is for. (Salt 3008.4's zmq_filtering would
   * spare them that, but logs a traceback for each job.)
   */
  async publish(
    minion: string,
    name: string,
    kwargs: object = {},
  ): Promise<{ jid: string; returned: Promise<JobReturn> }> {
    const { jid, minions, sent } = this.unsentJob(name, kwargs);
    minions.add(minion);
    const returned = new Promise<JobReturn>((resolve) => this.messages.once(`job ${jid} ${minion}`, resolve));
    await sent;
    return { jid, returned };
  }

  /** Settles when the minion next tells the master that it is up. */
  started(minion: string): Promise<void> {
    return new Promise((resolve) => this.messages.once(`started ${minion}`, resolve));
  }

  /** The agent ends with its input. */
  close(): void {
    this.running.stdin.end();
  }

  private unsentJob(name: string, kwargs: object): Job {
    const key = JSON.stringify([name, kwargs]);
    const waiting = this.unsent.get(key);
    if (waiting) return waiting;
    const [jid, minions] = [newJobId(), new Set<string>()];
    const sent = nextTurn().then(() => {
      this.unsent.delete(key);
      return this.request('publish', { jid, minions: [...minions], function: name, kwargs });
    });
    const job = { jid, minions, sent };
    this.unsent.set(key, job);
    return job;
  }

  private dispatch(line: string): void {
    // A module of the model's or Salt's may print.
    if (!line.startsWith('{"')) return;
    const message = JSON.parse(line) as Message;
    if ('request' in message) this.messages.emit(`request ${message.request}`, message);
    else if ('jid' in message) this.messages.emit(`job ${message.jid} ${message.minion}`, message);
    else this.messages.emit(`started ${message.started}`);
  }
}

let lastJobId = 0n;

/** Salt's form, a time to the microsecond. */
function newJobId(): string {
  const now = BigInt(new Date().toISOString().replace(/\D/g, '')) * 1000n + BigInt(randomInt(500));
  lastJobId = now > lastJobId ? now : lastJobId + 1n;
  return String(lastJobId);
}
