import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { toBytePath, type Change } from '../../oci/entry.ts';
import type { Store } from '../../store/store.ts';
import type { Checkpoints } from '../engine.ts';
import type { Agent, Scanned } from './agent.ts';
import type { ImageFiles } from './image-files.ts';
import { contentsOf, readSnapshot, storedSnapshots, withHardLinks, writeSnapshot } from './snapshots.ts';
import { fromPlain } from './plain-change.ts';

/** A sandbox's changes, copied out of and into its container. */
export class CopiedCheckpoints implements Checkpoints {
  private readonly sealed: (readonly Change[])[] = [];
  /** By path and stamp, so that a file crosses the connection once however often it is asked for. */
  private readonly fetched = new Map<string, Change['content']>();

  constructor(
    private readonly store: Store,
    private readonly agent: Agent,
    private readonly image: ImageFiles,
    private readonly folder: string,
    /** Whether the sandbox has a volume for copies of snapshots. */
    private readonly keepsCopies: boolean,
  ) {}

  async pending(thorough = false): Promise<Change[]> {
    const scanned = await this.agent.scan(thorough);
    const keyOf = ({ inode, path, stamp }: Scanned): string => `${stamp}${inode ?? path}`;
    const file = join(this.folder, randomUUID());
    const wanted: Scanned[] = [];
    let offset = 0;
    for (const entry of scanned) {
      if (entry.type !== 'file' || this.fetched.has(keyOf(entry))) continue;
      this.fetched.set(keyOf(entry), { file: toBytePath(file), offset });
      wanted.push(entry);
      offset += entry.size;
    }
    if (wanted.length > 0) await this.agent.read(wanted, file);
    return scanned.map((entry) => {
      const { stamp, ...plain } = entry;
      return fromPlain(stamp ? { ...plain, content: this.fetched.get(keyOf(entry)) } : plain);
    });
  }

  async settle(): Promise<void> {
    this.sealed.push(await this.pending());
    await this.agent.accept();
  }

  async seal(): Promise<string> {
    const { id, changes } = await writeSnapshot(this.store, await this.pending());
    await this.agent.accept();
    await this.keepCopy(id, withHardLinks(changes));
    this.sealed.push(changes);
    return id;
  }

  async restore(id: string): Promise<boolean> {
    const snapshot = await readSnapshot(this.store, id);
    if (!snapshot) return false;
    await this.settle();
    const entries = withHardLinks(snapshot.changes);
    if (!(this.keepsCopies && (await this.agent.writeFromCopy(id, entries)))) {
      await this.agent.write(entries, contentsOf(entries));
      await this.keepCopy(id, entries);
    }
    this.sealed.push(snapshot.changes);
    return true;
  }

  latest(): readonly Change[] {
    return this.sealed.at(-1) ?? [];
  }

  /** All that differs from the image. */
  async all(): Promise<Change[]> {
    return this.image.squash([...this.sealed, await this.pending(true)]);
  }

  private async keepCopy(id: string, entries: readonly Change[]): Promise<void> {
    if (!this.keepsCopies) return;
    const files = entries.filter(({ type }) => type === 'file');
    await this.agent.keepCopy(id, files, storedSnapshots(this.store));
  }
}
