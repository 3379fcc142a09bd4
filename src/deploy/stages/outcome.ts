import type { StateResult } from '../../progress/events.ts';
import type { Mask } from '../../progress/mask.ts';
import { rootCauses } from '../../salt/failure.ts';
import type { JobReturn } from './agent.ts';

/** What came of one job on one node. */
export interface Outcome {
  /** Absent if it succeeded. */
  readonly failure?: string | undefined;
  readonly states?: readonly StateResult[];
  readonly stdout?: string | undefined;
  readonly stderr?: string | undefined;
}

interface SaltState {
  readonly result?: boolean | null;
  readonly comment?: unknown;
  readonly changes?: Readonly<Record<string, unknown>> | null;
  readonly duration?: number | string;
  readonly __id__?: unknown;
  readonly __sls__?: string | null;
  readonly __run_num__?: number;
}

/** Reads the return itself, since Salt's return code is 0 for some failures. */
export function outcomeOf(name: string, { value, code }: JobReturn): Outcome {
  const isMapping = typeof value === 'object' && value !== null && !Array.isArray(value);
  if (name.startsWith('state.') && isMapping) return statesOutcome(value as Record<string, SaltState>);
  if (name === 'cmd.run_all' && isMapping) {
    const { retcode, stdout, stderr } = value as { retcode: number; stdout: string; stderr: string };
    return { failure: retcode === 0 ? undefined : `exited with status ${retcode}`, stdout, stderr };
  }
  // Render errors come as a list of texts, and an unknown function or an exception as one text.
  const failed = Boolean(code) || !value || typeof value === 'string' || Array.isArray(value);
  return failed ? { failure: withoutPillarSource(textOf(value)) } : {};
}

/** Hides passwords in all that came from a node. */
export function masked<T extends Outcome>(outcome: T, mask: Mask): T {
  const texts = (['failure', 'stdout', 'stderr'] as const).flatMap((key) =>
    outcome[key] === undefined ? [] : [[key, mask.text(outcome[key])] as const],
  );
  const states = outcome.states?.map((state) => ({ ...state, id: mask.text(state.id) }));
  return { ...outcome, ...Object.fromEntries(texts), ...(states && { states }) };
}

/** Salt quotes the lines around an error. The passwords among them are unknown, since that pillar did not render. */
function withoutPillarSource(text: string): string {
  return text.startsWith('Pillar failed to render') ? text.replace(/\n+---\n[^]*\n---/, '') : text;
}

function statesOutcome(returned: Readonly<Record<string, SaltState>>): Outcome {
  const ordered = Object.entries(returned).sort(
    ([, one], [, other]) => (one.__run_num__ ?? 0) - (other.__run_num__ ?? 0),
  );
  const results = ordered.map(([key, state]) => ({ state, result: stateResult(key, state) }));
  const failed = results.filter(({ result }) => result.outcome === 'failed');
  const lines = rootCauses(failed, ({ state }) => textOf(state.comment)).map(({ state, result }) => {
    const detail = [state.comment, state.changes?.stderr].filter(Boolean).map(textOf).join('\n');
    return `state ${result.id} (${result.function}${result.sls && `, in ${result.sls}`}) failed: ${detail}`;
  });
  return { failure: lines.length > 0 ? lines.join('\n') : undefined, states: results.map(({ result }) => result) };
}

/** The key is `module_|-id_|-name_|-function`. */
function stateResult(key: string, state: SaltState): StateResult {
  const parts = key.split('_|-');
  const changed = Object.keys(state.changes ?? {}).length > 0;
  return {
    id: textOf(state.__id__ ?? parts[1] ?? key),
    sls: state.__sls__ ?? '',
    function: `${parts[0]}.${parts.at(-1)}`,
    outcome: state.result === true || state.result === null ? (changed ? 'changed' : 'unchanged') : 'failed',
    milliseconds: Math.round(parseFloat(String(state.duration)) || 0),
  };
}

function textOf(value: unknown): string {
  if (Array.isArray(value)) return value.map(textOf).join('\n');
  return typeof value === 'string' ? value.trim() : JSON.stringify(value ?? null);
}
