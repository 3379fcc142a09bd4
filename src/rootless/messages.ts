import { DeployFailedError, type DeployReport } from '../deploy/report.ts';
import { BakeError, FailedError, MachineError, UsageError, messageOf } from '../errors.ts';
import type { Event } from '../progress/events.ts';

/** A library call, less the `onEvent` and `signal` of its options, which are the argument at `optionsAt`. */
export type Request =
  | { readonly type: 'call'; readonly name: string; readonly args: readonly unknown[]; readonly optionsAt: number }
  | { readonly type: 'abort' };

export type Reply =
  { readonly type: 'event'; readonly event: Event } | { readonly type: 'result'; readonly value: unknown } | ErrorReply;

interface ErrorReply {
  readonly type: 'error';
  readonly message: string;
  readonly exitCode?: number;
  readonly hint?: string | undefined;
  readonly report?: DeployReport;
}

export function errorToReply(error: unknown): ErrorReply {
  const known = error instanceof BakeError && { exitCode: error.exitCode, hint: error.hint };
  const deployment = error instanceof DeployFailedError && { report: error.report };
  return { type: 'error', message: messageOf(error), ...known, ...deployment };
}

export function errorFromReply({ message, exitCode, hint, report }: ErrorReply): Error {
  if (report) return new DeployFailedError(report, hint ?? '');
  const candidates = [FailedError, UsageError, MachineError].map((Class) => new Class(message, { hint }));
  return candidates.find((error) => error.exitCode === exitCode) ?? new Error(message);
}
