import { rmSync, statSync } from 'node:fs';
import { keyOf } from '../oci/digest.ts';
import type { Layer } from '../oci/model.ts';
import type { StateResult } from '../progress/events.ts';
import type { FileRead } from '../salt/protocol.ts';
import type { Records } from '../store/records.ts';
import type { Store } from '../store/store.ts';

/** What a step read, as hashes. */
export interface StepReads {
  readonly files: readonly (readonly [read: FileRead, digest: string])[];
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
  /** The paths that the image must make at its first start. */
  readonly firstStart: readonly string[];
  readonly states: readonly StateResult[];
}

export interface KeyedRecord {
  /** STEP-KEY/HASH-OF-READS. */
  readonly key: string;
  readonly record: StepRecord;
}

/** Enough to go back and forth among edits and branches, and few enough to check at once. */
const RECORDS_PER_STEP = 16;

export function stepRecords(store: Store): Records<StepRecord> {
  return store.records('steps');
}

/** A step's earlier runs, the last used first. */
export function recordsOfStep(store: Store, stepKey: string): KeyedRecord[] {
  const records = stepRecords(store);
  return records
    .keys(stepKey)
    .map((key) => ({ key, used: statSync(records.path(key), { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .sort((a, b) => b.used - a.used)
    .flatMap(({ key }) => {
      const record = records.get(key);
      return record?.reads ? { key, record } : [];
    });
}

export function saveRecord(store: Store, stepKey: string, record: StepRecord): KeyedRecord {
  const key = `${stepKey}/${keyOf(record.reads)}`;
  stepRecords(store).put(key, record);
  for (const old of recordsOfStep(store, stepKey).slice(RECORDS_PER_STEP)) {
    rmSync(stepRecords(store).path(old.key), { force: true });
  }
  return { key, record };
}
