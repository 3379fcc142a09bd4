import { randomUUID } from 'node:crypto';
import { chmodSync, existsSync, mkdirSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { MachineError, messageOf } from '../errors.ts';
import { Blobs } from '../oci/blobs.ts';
import { keyOf } from '../oci/digest.ts';
import { lockFile, tryLockFile, type Release } from './lock.ts';
import { Records } from './records.ts';

const FORMAT = 1;

function defaultHome(): string {
  return resolve(process.env.BAKE_HOME || join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'bake'));
}

/**
 * All that bake keeps between runs. Everything is written in this process's work folder and renamed
 * into place, so a killed process leaves only that folder, which the next one sweeps away.
 */
export class Store {
  readonly blobs: Blobs;
  private work: { readonly folder: string; readonly release: Release } | undefined;

  private constructor(
    readonly home: string,
    private readonly release: Release,
  ) {
    this.blobs = new Blobs(home, () => this.workFolder());
  }

  /** Any number of processes share a store. Pruning takes it exclusively. */
  static async open(
    home = defaultHome(),
    signal?: AbortSignal,
    mode: 'shared' | 'exclusive' = 'shared',
  ): Promise<Store> {
    prepare(resolve(home));
    return new Store(resolve(home), await lockFile(join(home, 'locks', 'store'), mode, signal));
  }

  /** The store to itself, unless another process has it open. */
  static tryOpenAlone(home = defaultHome()): Store | undefined {
    prepare(resolve(home));
    const release = tryLockFile(join(home, 'locks', 'store'));
    return release && new Store(resolve(home), release);
  }

  /** A folder of the store, made if need be. */
  folder(...names: string[]): string {
    const path = join(this.home, ...names);
    mkdirSync(path, { recursive: true });
    return path;
  }

  records<T>(kind: string): Records<T> {
    return new Records(join(this.home, 'records', kind), () => this.workFolder());
  }

  /** A new, empty folder that is removed when the store is closed, if not before. */
  temporaryFolder(): string {
    const path = join(this.workFolder(), randomUUID().slice(0, 8));
    mkdirSync(path);
    return path;
  }

  /** Runs `job` while no other job of that name runs, in any process. */
  async exclusively<T>(name: string, signal: AbortSignal | undefined, job: () => Promise<T>): Promise<T> {
    const release = await lockFile(join(this.home, 'locks', keyOf(name)), 'exclusive', signal);
    try {
      return await job();
    } finally {
      release();
    }
  }

  /** Removes the work folders of processes that died. */
  async sweep(): Promise<void> {
    for (const name of readdirSync(this.folder('work'))) {
      const lock = join(this.home, 'locks', `work-${name}`);
      const release = tryLockFile(lock);
      if (release) await removeWork(join(this.home, 'work', name), lock).finally(release);
    }
  }

  async close(): Promise<void> {
    if (this.work) {
      const name = this.work.folder.slice(this.work.folder.lastIndexOf('/') + 1);
      await removeWork(this.work.folder, join(this.home, 'locks', `work-${name}`)).finally(this.work.release);
    }
    this.release();
  }

  private workFolder(): string {
    if (!this.work) {
      const name = randomUUID().slice(0, 13);
      // Locked before it exists, so that no sweep takes it for a dead one's.
      const release = tryLockFile(join(this.home, 'locks', `work-${name}`));
      if (!release) throw new MachineError(`cannot lock a work folder in ${this.home}`);
      this.work = { folder: this.folder('work', name), release };
    }
    return this.work.folder;
  }
}

/** Runs `job` with the store open. */
export async function withStore<T>(
  options: { readonly home?: string | undefined; readonly signal?: AbortSignal | undefined },
  job: (store: Store) => Promise<T>,
): Promise<T> {
  const store = await Store.open(options.home, options.signal);
  try {
    return await job(store);
  } finally {
    await store.close();
  }
}

async function removeWork(folder: string, lock: string): Promise<void> {
  await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  await rm(lock, { force: true });
}

function prepare(home: string): void {
  const formatFile = join(home, 'format');
  try {
    mkdirSync(join(home, 'locks'), { recursive: true });
    chmodSync(home, 0o700);
    if (!existsSync(formatFile)) writeFileSync(formatFile, `${FORMAT}\n`);
  } catch (cause) {
    throw new MachineError(`cannot use ${home} as the store: ${messageOf(cause)}`, {
      hint: 'Set BAKE_HOME to a folder that you own.',
      cause,
    });
  }
  const format = Number(readFileSync(formatFile, 'utf8'));
  if (format > FORMAT) {
    throw new MachineError(`the store in ${home} has format ${format}, and this bake reads up to ${FORMAT}`, {
      hint: 'Upgrade bake, or set BAKE_HOME to another folder.',
    });
  }
}
