import { rmSync } from 'node:fs';
import { keyOf } from '../oci/digest.ts';
import type { Layer } from '../oci/model.ts';
import type { StateResult } from '../progress/events.ts';
import type { FileRead } from '../salt/protocol.ts';
import type { Keyed, Records } from '../store/records.ts';
import type { Store } from '../store/store.ts';
import type { Outline, Seen } from './outline.ts';

/** What a step read, as hashes. */
export interface StepReads {
  readonly files: readonly (readonly [read: FileRead, digest: string])[];
  /** The files that the states of earlier steps wrote. */
  readonly image: Seen;
  readonly pillarSources: string;
  /** By path. Null when it read the pillar's sources themselves. */
  readonly pillar: readonly (readonly [path: readonly string[], hash: string])[] | null;
  /** Keyed hashes by pillar path. A step with any is never exported, nor is any step after it. */
  readonly secrets: Readonly<Record<string, string>>;
}

/** One run of a step. It holds no pillar value, and nothing of the host. */
export interface StepRecord {
  readonly reads: StepReads;
  readonly madeAt: number;
  readonly asksForLatest: boolean;
  readonly usesPackages: boolean;
  readonly layers: readonly Layer[];
  /** Of the layers. Without one, later steps depend on all that they hold. */
  readonly outline?: Outline | undefined;
  /** The paths that the image must make at its first start. */
  readonly firstStart: readonly string[];
  readonly states: readonly StateResult[];
}

/** Its key is STEP-KEY/HASH-OF-READS. */
export type KeyedRecord = Keyed<StepRecord>;

/** Enough to go back and forth among edits and branches, and few enough to check at once. */
const RECORDS_PER_STEP = 16;

export function stepRecords(store: Store): Records<StepRecord> {
  return store.records('steps');
}

/** A step's earlier runs, the last used first. */
export function recordsOfStep(store: Store, stepKey: string): KeyedRecord[] {
  return stepRecords(store)
    .latestFirst(stepKey)
    .filter(({ record }) => record.reads);
}

export function saveRecord(store: Store, stepKey: string, record: StepRecord): KeyedRecord {
  const key = `${stepKey}/${keyOf(record.reads)}`;
  stepRecords(store).put(key, record);
  for (const old of recordsOfStep(store, stepKey).slice(RECORDS_PER_STEP)) {
    rmSync(stepRecords(store).path(old.key), { force: true });
  }
  return { key, record };
}
