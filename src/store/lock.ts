import { closeSync, openSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryLock } from 'fs-native-extensions';

export type Release = () => void;

/** The kernel releases these locks when their process dies, so none is ever stale. */
export function tryLockFile(path: string, mode: 'shared' | 'exclusive' = 'exclusive'): Release | undefined {
  const fd = openSync(path, 'a+', 0o600);
  if (tryLock(fd, { shared: mode === 'shared' })) return () => closeSync(fd);
  closeSync(fd);
  return undefined;
}

/** Polls, because a blocking wait could not be aborted. */
export async function lockFile(path: string, mode: 'shared' | 'exclusive', signal?: AbortSignal): Promise<Release> {
  for (;;) {
    const release = tryLockFile(path, mode);
    if (release) return release;
    await sleep(25, undefined, { signal });
  }
}
