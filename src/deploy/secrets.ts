import { randomInt } from 'node:crypto';
import type { Plan } from './plan.ts';
import type { DeploymentRecord } from './record.ts';
import { newKeyPair } from './rsa-key.ts';

const PASSWORD_LENGTH = 32;
const PASSWORD_LETTERS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789';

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

/** The values that no output may show. */
export function hiddenValues(record: DeploymentRecord | undefined): string[] {
  return [...Object.values(record?.passwords ?? {}), ...(record?.pillarPasswords ?? [])];
}

/** It starts with a letter, so that no template turns it into a number. */
function newPassword(): string {
  const pick = (_: unknown, index: number): string =>
    PASSWORD_LETTERS.charAt(randomInt(index === 0 ? 52 : PASSWORD_LETTERS.length));
  return Array.from({ length: PASSWORD_LENGTH }, pick).join('');
}
