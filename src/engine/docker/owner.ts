import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type Dockerode from 'dockerode';
import { keyOf } from '../../oci/digest.ts';
import { tryLockFile } from '../../store/lock.ts';
import type { Store } from '../../store/store.ts';
import { statusOf } from './daemon.ts';

/** On everything that the engine makes in a daemon; the value says what it is. */
export const ROLE_LABEL = 'bake.engine';
const STORE_LABEL = 'bake.engine.store';
const OWNER_LABEL = 'bake.engine.owner';
/** A volume that says that the volume named like it, less this ending, is complete. */
export const READY_SUFFIX = '.ready';

/** One running bake, as the labels of its containers and volumes name it. */
export interface Owner {
  /** Tells this machine's store from others that use the daemon. */
  readonly storeKey: string;
  labels(role: string): Record<string, string>;
  release(): void;
}

const lockOf = (store: Store, id: string): string => join(store.folder('locks'), `docker-${id}`);

/** The owner holds a lock in the store for as long as it lives. */
export function newOwner(store: Store): Owner {
  const id = randomUUID();
  const unlock = tryLockFile(lockOf(store, id));
  const storeKey = keyOf([hostname(), store.home]).slice(0, 12);
  return {
    storeKey,
    labels: (role) => ({ [ROLE_LABEL]: role, [STORE_LABEL]: storeKey, [OWNER_LABEL]: id }),
    release() {
      rmSync(lockOf(store, id), { force: true });
      unlock?.();
    },
  };
}

/** Removes a container with its anonymous volumes, and returns once it is gone, whoever removed it. */
export async function removeContainer(container: Dockerode.Container): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      await container.remove({ force: true, v: true });
      return;
    } catch (error) {
      if (statusOf(error) === 404) return;
      // While the daemon is removing it already, Docker answers 409 and Podman 500.
      if (attempt >= (statusOf(error) === 409 ? 1200 : 20)) throw error;
      await sleep(50);
    }
  }
}

/** Removes what killed runs on this store left in the daemon. What cannot be removed now waits for the next run. */
export async function sweep(docker: Dockerode, store: Store, owner: Owner): Promise<void> {
  const isOrphan = (labels: Record<string, string> | null): boolean => {
    const id = labels?.[OWNER_LABEL] ?? '';
    const unlock = /^[0-9a-f-]{36}$/.test(id) ? tryLockFile(lockOf(store, id), 'shared') : undefined;
    if (unlock) rmSync(lockOf(store, id), { force: true });
    unlock?.();
    return unlock !== undefined;
  };
  const filters = { label: [`${STORE_LABEL}=${owner.storeKey}`] };
  const [containers, { Volumes }] = await Promise.all([
    docker.listContainers({ all: true, filters }),
    docker.listVolumes({ filters }),
  ]);
  const orphans = containers.filter(({ Labels }) => isOrphan(Labels));
  await Promise.allSettled(orphans.map(({ Id }) => removeContainer(docker.getContainer(Id))));
  const names = new Set((Volumes ?? []).map(({ Name }) => Name));
  const unfinished = (Volumes ?? []).filter(({ Name, Labels }) => !names.has(Name + READY_SUFFIX) && isOrphan(Labels));
  // A marker may have appeared since the listing, just before its owner ended.
  await Promise.allSettled(
    unfinished
      .filter(({ Name }) => !Name.endsWith(READY_SUFFIX))
      .map(({ Name }) =>
        docker
          .getVolume(Name + READY_SUFFIX)
          .inspect()
          .catch(() => docker.getVolume(Name).remove()),
      ),
  );
}
