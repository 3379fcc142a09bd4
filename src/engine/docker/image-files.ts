import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { readContent, squash } from '../../oci/changes.ts';
import { hexOf } from '../../oci/digest.ts';
import type { Change } from '../../oci/entry.ts';
import { readLayer } from '../../oci/layer.ts';
import type { Layer } from '../../oci/model.ts';
import type { TarItem } from '../../oci/tar/format.ts';
import { nameOf, parentOf } from '../../oci/tar/path.ts';
import type { Store } from '../../store/store.ts';
import { readIndex, writeIndex } from './snapshots.ts';
import { fromPlain, toPlain, type PlainChange } from './plain-change.ts';

/** Paths at which a daemon hides the image's file with one of its own. */
export const DAEMON_FILES = ['.dockerenv', 'etc/hostname', 'etc/hosts', 'etc/mtab', 'etc/resolv.conf'];

/** `bytes`, in base64, is there for the daemon's files only. */
type Listed = PlainChange & { readonly bytes?: string };

/** What a sandbox's image holds. The daemon is never asked: the layers are in the store. */
export class ImageFiles {
  private readonly entries: ReadonlyMap<string, Change & Pick<Listed, 'bytes'>>;

  private constructor(listings: Change[][]) {
    const held = squash(listings).filter(({ type }) => type !== 'whiteout');
    this.entries = new Map(held.map((entry) => [entry.path, entry]));
  }

  static async of(store: Store, layers: readonly Layer[]): Promise<ImageFiles> {
    const listings: Change[][] = [];
    for (const layer of layers) listings.push((await listingOf(store, layer)).map(fromPlain));
    return new ImageFiles(listings);
  }

  /** An entry, without its content. */
  at(path: string): Change | undefined {
    return this.entries.get(path);
  }

  /** The image's own version of one of `DAEMON_FILES`. */
  hidden(path: string): (TarItem & { readonly body: Buffer[] }) | undefined {
    const found = this.entries.get(path);
    if (!found) return undefined;
    const { bytes = '', ...entry } = found;
    return { entry: { ...entry, opaque: false }, body: [Buffer.from(bytes, 'base64')] };
  }

  /** Successive sets of changes as one, with a whiteout for exactly what the image loses. */
  squash(sets: readonly (readonly Change[])[]): Change[] {
    const names = new Map<string, string[]>();
    for (const path of this.entries.keys()) {
      const siblings = names.get(parentOf(path)) ?? [];
      names.set(parentOf(path), siblings);
      if (path) siblings.push(nameOf(path));
    }
    return squash(sets, (folder) => names.get(folder) ?? []);
  }
}

const listingName = ({ diffId }: Layer): string => `listing-${hexOf(diffId)}`;

async function listingOf(store: Store, layer: Layer): Promise<Listed[]> {
  return readIndex<Listed[]>(store, listingName(layer)) ?? list(store, layer, readLayer(store.blobs, layer));
}

/** Lists a new layer from the changes that it was packed from, which saves decompressing it. */
export async function listAhead(store: Store, layer: Layer, changes: readonly Change[]): Promise<void> {
  const items = changes.map((change) => ({ entry: { ...change, inode: undefined }, body: readContent(change) }));
  await list(store, layer, items);
}

async function list(store: Store, layer: Layer, items: Iterable<TarItem> | AsyncIterable<TarItem>): Promise<Listed[]> {
  const listing = new Map<string, Listed>();
  for await (const { entry, body } of items) {
    const bytes = DAEMON_FILES.includes(entry.path) ? await buffer(Readable.from(body)) : undefined;
    listing.set(entry.path, { ...toPlain(entry), bytes: bytes?.toString('base64') });
  }
  writeIndex(store, listingName(layer), store.temporaryFolder(), [...listing.values()]);
  return [...listing.values()];
}
