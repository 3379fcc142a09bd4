export interface ErrorDetails {
  /** What the user can do next. */
  readonly hint?: string | undefined;
  readonly cause?: unknown;
}

/** An error that bake expects: the command prints it once and exits with its status. */
export abstract class BakeError extends Error {
  abstract readonly exitCode: number;
  readonly hint: string | undefined;

  constructor(message: string, { hint, cause }: ErrorDetails = {}) {
    super(message, { cause });
    this.hint = hint;
  }
}

/** A state, test or stage failed. */
export class FailedError extends BakeError {
  override readonly name = 'FailedError';
  readonly exitCode = 1;
}

/** Wrong usage, or a wrong recipe or scenario. */
export class UsageError extends BakeError {
  override readonly name = 'UsageError';
  readonly exitCode = 2;
}

/** The machine, an engine or a registry is not usable. */
export class MachineError extends BakeError {
  override readonly name = 'MachineError';
  readonly exitCode = 3;
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && codes.includes((error as NodeJS.ErrnoException).code ?? '');
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
