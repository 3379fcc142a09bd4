import { createHmac, randomBytes } from 'node:crypto';
import { existsSync, linkSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { hasCode } from '../errors.ts';
import type { Store } from './store.ts';

/** A hash with a key that never leaves the store, so that a secret cannot be guessed from a record. */
export function keyedHash(store: Store, data: unknown): string {
  const file = join(store.home, 'key');
  if (!existsSync(file)) {
    const made = join(store.temporaryFolder(), 'key');
    writeFileSync(made, randomBytes(32), { mode: 0o600 });
    try {
      linkSync(made, file);
    } catch (error) {
      if (!hasCode(error, 'EEXIST')) throw error;
    }
  }
  return createHmac('sha256', readFileSync(file)).update(JSON.stringify(data)).digest('hex');
}
