import { keyOf } from '../oci/digest.ts';
import { task } from '../progress/events.ts';
import { decide, rememberKeyParts, stepKeyOf, type Decision } from './step-cache.ts';
import { titleOf, type StepInput } from './step-input.ts';
import { saveRecord, stepRecords, type KeyedRecord } from './step-record.ts';
import type { StepRunner } from './step-runner.ts';

export interface StepOutcome extends KeyedRecord {
  readonly cached: boolean;
}

/** Gives `job` the step's Salt, which starts on first use: the one that renders the pillar goes on to run the states. */
export async function withRunner<T>(
  input: StepInput,
  job: (runner: () => Promise<StepRunner>) => Promise<T>,
): Promise<T> {
  let runner: Promise<StepRunner> | undefined;
  try {
    return await job(() => (runner ??= import('./step-runner.ts').then(({ StepRunner }) => StepRunner.start(input))));
  } finally {
    await (await runner?.catch(() => undefined))?.close();
  }
}

/** Takes the step from the cache, or runs it. Of several builds that want the same step, one runs it. */
export async function buildStep(input: StepInput): Promise<StepOutcome> {
  const { store, signal, report, limit } = input.session;
  const stepKey = stepKeyOf(input);
  const name = { subject: input.recipe.name, task: titleOf(input.step) };

  const reuse = async (decision: Exclude<Decision, { miss: string }>): Promise<StepOutcome> => {
    const { key, record } = 'hit' in decision ? decision.hit : saveRecord(store, stepKey, decision.renewed);
    stepRecords(store).touch(key);
    if (Object.keys(input.secrets).length > 0)
      await (await import('./leaks.ts')).checkStoredLayers(input, record.layers);
    report({ type: 'task-end', ...name, outcome: 'cached', milliseconds: 0 });
    return { key, record, cached: true };
  };

  const outcome = await store.exclusively(keyOf(['step', stepKey]), signal, () =>
    withRunner(input, async (runner) => {
      const decision = await decide(input, async () => (await runner()).pillar());
      if (!('miss' in decision)) return reuse(decision);
      const run = async (): Promise<StepOutcome> => {
        const started = await runner();
        const record = await task(report, { ...name, reason: decision.miss }, () => started.record());
        return { ...saveRecord(store, stepKey, record), cached: false };
      };
      return limit(run);
    }),
  );
  rememberKeyParts(input);
  return outcome;
}
