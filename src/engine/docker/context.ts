import type Dockerode from 'dockerode';
import type { Store } from '../../store/store.ts';
import type { Owner } from './owner.ts';

/** What all sandboxes of one engine share. */
export interface Context {
  readonly docker: Dockerode;
  readonly podman: boolean;
  readonly store: Store;
  readonly owner: Owner;
  /** Runs when the engine closes. */
  readonly closing: Cleanup;
}

/** Things to undo when a sandbox closes, or fails to start. */
export class Cleanup {
  private readonly steps: (() => unknown)[] = [];
  private done: Promise<void> | undefined;

  add(step: () => unknown): void {
    this.steps.push(step);
  }

  /** Runs every step once, last first, and then throws the first failure. */
  run(): Promise<void> {
    return (this.done ??= this.runSteps());
  }

  private async runSteps(): Promise<void> {
    const failures: unknown[] = [];
    for (const step of this.steps.toReversed()) {
      try {
        await step();
      } catch (error) {
        failures.push(error);
      }
    }
    if (failures.length > 0) throw failures[0];
  }
}
