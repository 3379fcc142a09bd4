import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { byPath, squash, whiteout } from '../../oci/changes.ts';
import { toBytePath, type Change } from '../../oci/entry.ts';
import { parentOf } from '../../oci/tar/path.ts';
import type { Store } from '../../store/store.ts';
import type { Checkpoints } from '../engine.ts';
import type { Agent, Scanned } from './agent.ts';
import type { ImageFiles } from './image-files.ts';
import { contentsOf, readSnapshot, withHardLinks, writeSnapshot } from './snapshots.ts';
import { fromPlain } from './spool.ts';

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
    private readonly signal: AbortSignal,
  ) {}

  async pending(): Promise<Change[]> {
    const scanned = await this.agent.scan();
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

  async seal(): Promise<string> {
    const { id, changes } = await writeSnapshot(this.store, await this.pending());
    await this.agent.accept();
    this.sealed.push(changes);
    return id;
  }

  async restore(id: string): Promise<boolean> {
    const [snapshot, pending] = await Promise.all([readSnapshot(this.store, id), this.agent.scan()]);
    if (!snapshot) return false;
    const entries = withHardLinks(reachable([...(await this.undoing(pending, snapshot.changes)), ...snapshot.changes]));
    await this.agent.write(entries, contentsOf(entries));
    this.sealed.push(snapshot.changes);
    return true;
  }

  latest(): readonly Change[] {
    return this.sealed.at(-1) ?? [];
  }

  /** All that differs from the image. */
  async all(): Promise<Change[]> {
    return this.image.squash([...this.sealed, await this.pending()]);
  }

  /** What puts back the pending changes that a snapshot will not overwrite. */
  private async undoing(pending: readonly Scanned[], coming: readonly Change[]): Promise<Change[]> {
    const comingTypes = new Map(coming.map(({ path, type }) => [path, type]));
    // A folder that is no longer one has lost its children too, and the snapshot may not hold them.
    const left = pending.filter(({ path, type }) => {
      const comingType = comingTypes.get(path);
      return !comingType || (comingType === 'directory' && type !== 'directory');
    });
    if (left.length === 0) return [];
    const needsImage = left.some(({ path }) => this.image.at(path));
    const layers = needsImage ? await this.image.withContent(this.folder, this.signal) : [];
    const before = squash([...layers, ...this.sealed]);

    const paths = new Set(left.map(({ path }) => path));
    const emptied = new Set(left.filter(({ type }) => type !== 'directory').map(({ path }) => path));
    const undo = new Map(left.map(({ path }) => [path, whiteout(path)]));
    for (const change of before) {
      if (emptied.has(parentOf(change.path))) emptied.add(change.path);
      if (paths.has(change.path) || emptied.has(change.path)) undo.set(change.path, change);
    }
    return [...undo.values()].filter(({ path }) => !comingTypes.has(path));
  }
}

/** Sorted, and without what lies below something that will not be a folder. */
function reachable(changes: Change[]): Change[] {
  const folders = new Set(['']);
  return changes.sort(byPath).filter(({ path, type }) => {
    if (!folders.has(parentOf(path))) return false;
    if (type === 'directory') folders.add(path);
    return true;
  });
}
