import type { FailedState, StepFailed } from './protocol.ts';

const SHOWN_LINES = 30;
const SHOWN_STATES = 10;

export function lastLines(text: string): string {
  const lines = text.trimEnd().split('\n');
  return [...(lines.length > SHOWN_LINES ? ['...'] : []), ...lines.slice(-SHOWN_LINES)].join('\n');
}

/** Leaves out the states that failed only because another did, unless there are no others. */
export function rootCauses<T>(failed: readonly T[], commentOf: (state: T) => string): readonly T[] {
  const causes = failed.filter((state) => !commentOf(state).startsWith('One or more requisite failed'));
  return causes.length > 0 ? causes : failed;
}

/** Says what Salt could not render, or which states failed and why. */
export function describeFailure({ errors, states }: StepFailed): string {
  const shown = rootCauses(states, ({ comment }) => comment).slice(0, SHOWN_STATES);
  const others = states.length - shown.length;
  return [
    ...errors.map((error) => (typeof error === 'string' ? error : JSON.stringify(error))),
    ...shown.map(describeState),
    ...(others > 0 ? [`${others} more did not succeed`] : []),
  ].join('\n');
}

function describeState(state: FailedState): string {
  const details = [
    lastLines(state.comment),
    state.retcode && `exit status: ${state.retcode}`,
    state.stdout && `stdout: ${lastLines(state.stdout)}`,
    state.stderr && `stderr: ${lastLines(state.stderr)}`,
  ];
  const indented = details.filter(Boolean).join('\n').replace(/^/gm, '  ');
  return `state ${state.id} (${state.function}) in ${state.sls} failed:\n${indented}`;
}
