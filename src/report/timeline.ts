import type { Event, Report, StateResult } from '../progress/events.ts';

export interface TimedState extends StateResult {
  /** Milliseconds since the build began. */
  readonly start: number;
}

export interface TimedTask {
  readonly subject: string;
  readonly task: string;
  readonly reason: string | undefined;
  readonly start: number;
  end: number | undefined;
  outcome: 'done' | 'cached' | 'failed' | 'unfinished';
  readonly states: TimedState[];
  readonly commands: { readonly command: string; readonly cached: boolean }[];
  readonly notes: string[];
}

/** Collects a build's events, with the time of each. */
export class Timeline {
  readonly tasks: TimedTask[] = [];
  private readonly began = performance.now();

  /** Give this as `onEvent`. */
  readonly onEvent: Report = (event) => this.add(event, performance.now() - this.began);

  add(event: Event, now: number): void {
    const { subject } = event;
    const own = this.tasks.filter((task) => task.subject === subject);
    const current = own.findLast((task) => task.end === undefined) ?? own.at(-1);
    if (event.type === 'task-start') {
      this.open(subject, event.task, now, event.reason);
    } else if (event.type === 'task-end') {
      // A cached task may end with no start.
      const started = own.findLast((task) => task.end === undefined && task.task === event.task);
      const task = started ?? this.open(subject, event.task, Math.max(0, now - event.milliseconds));
      task.end = now;
      task.outcome = event.outcome;
    } else if (event.type === 'state-end') {
      current?.states.push({ ...event, start: Math.max(current.start, now - event.milliseconds) });
    } else if (event.type === 'command') {
      current?.commands.push(event);
    } else if (event.type === 'note') {
      current?.notes.push(event.text);
    }
  }

  private open(subject: string, name: string, start: number, reason?: string): TimedTask {
    const progress = { end: undefined, outcome: 'unfinished' as const, states: [], commands: [], notes: [] };
    const task = { subject, task: name, reason, start, ...progress };
    this.tasks.push(task);
    return task;
  }
}
