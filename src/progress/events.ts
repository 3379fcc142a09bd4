/** One finished Salt state. */
export interface StateResult {
  readonly id: string;
  readonly sls: string;
  /** Such as `pkg.installed`. */
  readonly function: string;
  readonly outcome: 'changed' | 'unchanged' | 'failed';
  readonly milliseconds: number;
}

/**
 * What is happening, as plain data. `subject` is a recipe, a node or a runtime, and does one task at
 * a time: a step, a pull, a push, a stage or a test.
 */
export type Event = { readonly subject: string } & (
  | { readonly type: 'task-start'; readonly task: string; readonly reason?: string }
  | {
      readonly type: 'task-end';
      readonly task: string;
      readonly outcome: 'done' | 'cached' | 'failed';
      readonly milliseconds: number;
    }
  | { readonly type: 'state-start'; readonly id: string; readonly sls: string; readonly function: string }
  | ({ readonly type: 'state-end' } & StateResult)
  | { readonly type: 'command'; readonly command: string; readonly cached: boolean }
  | { readonly type: 'note'; readonly text: string }
);

export type Report = (event: Event) => void;

/** Reports `job` as a task, with its duration and outcome. */
export async function task<T>(
  report: Report,
  start: { readonly subject: string; readonly task: string; readonly reason?: string },
  job: () => Promise<T>,
): Promise<T> {
  const started = performance.now();
  let outcome: 'done' | 'failed' = 'failed';
  report({ type: 'task-start', ...start });
  try {
    const result = await job();
    outcome = 'done';
    return result;
  } finally {
    const milliseconds = Math.round(performance.now() - started);
    report({ type: 'task-end', subject: start.subject, task: start.task, outcome, milliseconds });
  }
}
