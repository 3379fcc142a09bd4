import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import { FailedError } from '../../errors.ts';
import type { Report } from '../../progress/events.ts';
import type { Mask } from '../../progress/mask.ts';
import { MASTER, type Action, type Plan, type PlannedNode } from '../plan.ts';
import type { Agent } from './agent.ts';
import { SilenceError, type Minions } from './minions.ts';
import { masked, type Outcome } from './outcome.ts';

/** One action of a stage, on one node. */
export interface ActionResult extends Outcome {
  readonly stage: string;
  /** The minion id. */
  readonly node: string;
  readonly action: string;
  readonly attempts: number;
  readonly milliseconds: number;
}

export interface RunnerContext {
  readonly plan: Plan;
  readonly agent: Agent;
  readonly minions: Minions;
  readonly report: Report;
  readonly signal: AbortSignal;
  readonly mask: Mask;
  /** Takes the passwords in a node's pillar, which `mask` hides from then on. */
  readonly onPasswords: (values: readonly string[]) => void;
}

const LONGEST_PAUSE_SECONDS = 10;

/** Runs work on nodes, and keeps the results. A node does one thing at a time, as Salt's state runs must. */
export class Runner {
  readonly results: ActionResult[] = [];
  private readonly turns = new Map<string, LimitFunction>();

  constructor(readonly context: RunnerContext) {}

  /** Runs an action on every node that its target matches. True if all succeeded. */
  async action(stage: string, action: Action): Promise<boolean> {
    const { plan, agent, minions } = this.context;
    const matched = await agent.request('resolve', { target: action.target });
    const nodes = plan.nodes.filter(({ id }) => matched.includes(id));
    const runOn = (node: PlannedNode): Promise<boolean> => {
      const call = (): Promise<Outcome> => minions.call(node.id, action.function, action.kwargs, action.timeoutSeconds);
      return this.work(stage, node, action.title, call, action.attempts);
    };
    if (nodes.length > 0) return allTrue(nodes.map(runOn));
    return this.refuse(stage, action.title, `the target ${JSON.stringify(action.target)} matches no node`);
  }

  /** Fails an action that cannot begin. The reason holds nothing from a node, so no word of it is hidden. */
  refuse(stage: string, action: string, failure: string): false {
    const { plan, report } = this.context;
    const task = { subject: MASTER, task: `${stage}: ${action}` };
    report({ type: 'task-start', ...task });
    report({ type: 'task-end', ...task, outcome: 'failed', milliseconds: 0 });
    this.results.push({ stage, node: plan.nodes[0].id, action, attempts: 1, milliseconds: 0, failure });
    return false;
  }

  /** Tries something on a node until it succeeds or the attempts are used, and records how that went. */
  work(stage: string, node: PlannedNode, action: string, attempt: () => Promise<Outcome>, limit = 1): Promise<boolean> {
    const { report, signal } = this.context;
    const [subject, task] = [node.name, `${stage}: ${action}`];
    const turn = this.turns.get(subject) ?? pLimit(1);
    this.turns.set(subject, turn);
    return turn(async () => {
      const started = performance.now();
      report({ type: 'task-start', subject, task });
      let [outcome, attempts] = [await this.settle(attempt), 1];
      for (; outcome.failure !== undefined && attempts < limit; attempts++) {
        report({
          type: 'note',
          subject,
          text: `attempt ${attempts} of ${limit} failed: ${outcome.failure.split('\n')[0]}`,
        });
        await sleep(Math.min(attempts, LONGEST_PAUSE_SECONDS) * 1000, undefined, { signal });
        outcome = await this.settle(attempt);
      }
      const milliseconds = Math.round(performance.now() - started);
      for (const state of outcome.states ?? []) report({ type: 'state-end', subject, ...state });
      report({
        type: 'task-end',
        subject,
        task,
        outcome: outcome.failure === undefined ? 'done' : 'failed',
        milliseconds,
      });
      this.results.push({ stage, node: node.id, action, attempts, milliseconds, ...outcome });
      return outcome.failure === undefined;
    });
  }

  private async settle(attempt: () => Promise<Outcome>): Promise<Outcome> {
    const outcome = await attempt().catch((error: unknown): Outcome => {
      this.context.signal.throwIfAborted();
      if (error instanceof SilenceError) return { failure: error.message };
      if (error instanceof FailedError) return { failure: error.message.replace(`${MASTER}: `, 'on the master: ') };
      throw error;
    });
    return masked(outcome, this.context.mask);
  }
}

/** Lets all finish, so that a failure on one node never leaves a state run half done on another. */
export async function allTrue(jobs: readonly Promise<boolean>[]): Promise<boolean> {
  return (await Promise.all(jobs)).every(Boolean);
}
