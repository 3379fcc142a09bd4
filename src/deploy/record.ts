import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { MachineError } from '../errors.ts';
import { Records } from '../store/records.ts';
import type { Store } from '../store/store.ts';
import type { Part } from './cluster/owned.ts';
import type { PlanSummary } from './plan.ts';
import type { KeyPair } from './rsa-key.ts';

export const FORMAT = 1;

export type StageOutcome = 'done' | 'failed';

/** What lasts from one deploy to the next. It holds private keys, and only the store's owner can read it. */
export interface DeploymentRecord {
  readonly format: number;
  /** Also a label of each container and network, which ties them to this record whatever the daemon. */
  readonly id: string;
  readonly origin: string;
  readonly plan: PlanSummary;
  readonly masterKey: KeyPair;
  /** By minion id. */
  readonly minionKeys: Readonly<Record<string, KeyPair>>;
  readonly passwords: Readonly<Record<string, string>>;
  /** The passwords that the nodes' pillar has held, which logs must still hide after it changes. */
  readonly pillarPasswords?: readonly string[] | undefined;
  /** By stage, from its latest run. */
  readonly outcomes: Readonly<Record<string, StageOutcome>>;
}

export function newDeploymentId(): string {
  return randomBytes(8).toString('hex');
}

/** Runs `job` while no other deploy or destroy of that scenario does. */
export function exclusively<T>(
  store: Store,
  scenario: string,
  signal: AbortSignal | undefined,
  job: () => Promise<T>,
): Promise<T> {
  return store.exclusively(`deployment ${scenario} ${process.env.DOCKER_HOST ?? ''}`, signal, job);
}

/** The record that a deployment's containers or networks name. Undefined if they were deployed with another store. */
export function readRecord(store: Store, parts: readonly Part[]): DeploymentRecord | undefined {
  const id = parts[0]?.deployment ?? '';
  const record = isId(id) ? records(store).get(id) : undefined;
  if (record && record.format !== FORMAT) {
    throw new MachineError(`${records(store).path(id)} has format ${record.format}; this bake reads ${FORMAT}`, {
      hint: 'Upgrade bake, or destroy the deployment.',
    });
  }
  return record;
}

export function writeRecord(store: Store, record: DeploymentRecord): void {
  records(store).put(record.id, record);
}

export function removeRecord(store: Store, id: string): void {
  if (isId(id)) rmSync(records(store).path(id), { force: true });
}

/** Outside the store's records/, which pruning may empty. */
function records(store: Store): Records<DeploymentRecord> {
  return new Records(store.folder('deployments'), () => store.temporaryFolder());
}

/** An id comes from a label, and becomes a file name. */
function isId(id: string): boolean {
  return /^[0-9a-f]{16}$/.test(id);
}
