import { execFile } from 'node:child_process';
import { existsSync, readFileSync, renameSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { MachineError } from '../../errors.ts';
import type { Store } from '../../store/store.ts';
import { findProgram } from '../programs.ts';
import { treeStamp } from './tree-stamp.ts';
import { bootId, inUserNamespace } from './host.ts';

const FORMAT = 1;
/** Below this, making a snapshot again after a reboot costs less than waiting for the disk now. */
const WORTH_SYNCING = 4 << 20;

/** What a snapshot's maker wants kept with it. */
export interface Notes {
  readonly hidesLower?: boolean;
  /** The digest of a sealed snapshot's list of changes. */
  readonly listing?: string;
}

interface Manifest extends Notes {
  readonly format: number;
  /** Overlays in a user namespace mark opaque folders differently. */
  readonly rootless: boolean;
  readonly boot: string;
  readonly fingerprint: string;
}

export interface Snapshot extends Manifest {
  readonly id: string;
  readonly folder: string;
  /** The overlay layer itself. */
  readonly files: string;
}

/**
 * Overlay layers in the store's `snapshots/ID`: `files`, `manifest.json`, and `durable` once they are known to be
 * on disk. Nothing is synced as it is written, so until then a snapshot counts only in the boot that made it.
 */
export class Snapshots {
  private readonly boot = bootId();
  private readonly checks = new Map<string, Promise<boolean>>();
  private readonly unsynced: string[] = [];
  private syncing: Promise<void> = Promise.resolve();

  constructor(private readonly store: Store) {}

  /** A snapshot that may be used if it is also `intact`. It counts as a use. */
  find(id: string): Snapshot | undefined {
    const folder = join(this.store.home, 'snapshots', id);
    try {
      const manifest = JSON.parse(readFileSync(join(folder, 'manifest.json'), 'utf8')) as Manifest;
      if (manifest.format !== FORMAT || manifest.rootless !== inUserNamespace()) return undefined;
      if (manifest.boot !== this.boot && !existsSync(join(folder, 'durable'))) return undefined;
      utimesSync(folder, new Date(), new Date());
      return { ...manifest, id, folder, files: join(folder, 'files') };
    } catch {
      return undefined;
    }
  }

  /** Whether its files are as they were made. The answer is kept for the engine's life. */
  intact(snapshot: Snapshot): Promise<boolean> {
    const check =
      this.checks.get(checkKey(snapshot)) ?? treeStamp(snapshot.files).then((now) => now === snapshot.fingerprint);
    this.checks.set(checkKey(snapshot), check);
    return check;
  }

  /** Moves `staged`, a folder that holds `files`, into the store, in place of any snapshot of that id. */
  async add(id: string, staged: string, notes: Notes, size: number): Promise<Snapshot> {
    const print = await treeStamp(join(staged, 'files'));
    if (!print) throw new MachineError(`cannot list the files in ${staged}`, { hint: 'bake needs GNU find.' });
    const manifest = { format: FORMAT, rootless: inUserNamespace(), boot: this.boot, fingerprint: print, ...notes };
    writeFileSync(join(staged, 'manifest.json'), JSON.stringify(manifest));
    const folder = join(this.store.folder('snapshots'), id);
    if (existsSync(folder)) renameSync(folder, this.store.temporaryFolder());
    renameSync(staged, folder);
    const snapshot = { ...manifest, id, folder, files: join(folder, 'files') };
    this.checks.set(checkKey(snapshot), Promise.resolve(true));
    this.unsynced.push(folder);
    if (size >= WORTH_SYNCING) this.syncing = this.syncing.then(() => this.sync());
    return snapshot;
  }

  async close(): Promise<void> {
    await this.syncing;
  }

  private async sync(): Promise<void> {
    const covered = this.unsynced.splice(0);
    if (covered.length === 0) return;
    try {
      await promisify(execFile)(findProgram('sync'), ['-f', this.store.home]);
      for (const folder of covered) writeFileSync(join(folder, 'durable'), '');
    } catch {
      // They stay good for this boot, and are made again after it.
    }
  }
}

function checkKey({ id, fingerprint }: Snapshot): string {
  return `${id} ${fingerprint}`;
}
