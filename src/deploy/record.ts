import { generateKeyPair, randomBytes, randomInt } from 'node:crypto';
import { rmSync } from 'node:fs';
import { promisify } from 'node:util';
import { MachineError } from '../errors.ts';
import { Records } from '../store/records.ts';
import type { Store } from '../store/store.ts';
import type { Plan, PlanSummary } from './plan.ts';

export const FORMAT = 1;
const PASSWORD_LENGTH = 32;
const PASSWORD_LETTERS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789';

/** In PEM. */
export interface KeyPair {
  readonly publicKey: string;
  readonly privateKey: string;
}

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

export function readRecord(store: Store, id: string): DeploymentRecord | undefined {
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

/** Keeps the keys and passwords that exist, and makes the missing ones side by side. */
export async function secretsFor(
  plan: Plan,
  earlier: DeploymentRecord | undefined,
): Promise<Pick<DeploymentRecord, 'masterKey' | 'minionKeys' | 'passwords'>> {
  const [masterKey, minionKeys] = await Promise.all([
    earlier?.masterKey ?? newKeyPair(),
    Promise.all(plan.nodes.map(async ({ id }) => [id, earlier?.minionKeys[id] ?? (await newKeyPair())] as const)),
  ]);
  const passwords = Object.fromEntries((plan.passwords ?? []).map((name) => [name, newPassword()]));
  return { masterKey, minionKeys: Object.fromEntries(minionKeys), passwords: { ...passwords, ...earlier?.passwords } };
}

/** Hides the deployment's passwords in a text. */
export function masked(text: string, record: DeploymentRecord | undefined): string {
  return Object.values(record?.passwords ?? {}).reduce((rest, password) => rest.replaceAll(password, '***'), text);
}

/** Outside the store's records/, which pruning may empty. */
function records(store: Store): Records<DeploymentRecord> {
  return new Records(store.folder('deployments'), () => store.temporaryFolder());
}

/** An id comes from a label, and becomes a file name. */
function isId(id: string): boolean {
  return /^[0-9a-f]{16}$/.test(id);
}

function newKeyPair(): Promise<KeyPair> {
  return promisify(generateKeyPair)('rsa', {
    modulusLength: 2048,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs1', format: 'pem' },
  });
}

/** It starts with a letter, so that no template turns it into a number. */
function newPassword(): string {
  const pick = (_: unknown, index: number): string =>
    PASSWORD_LETTERS.charAt(randomInt(index === 0 ? 52 : PASSWORD_LETTERS.length));
  return Array.from({ length: PASSWORD_LENGTH }, pick).join('');
}
