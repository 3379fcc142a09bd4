import { readContent, within } from '../oci/changes.ts';
import { hexOf } from '../oci/digest.ts';
import { readLimited } from '../oci/documents.ts';
import { fromBytePath, type Change } from '../oci/entry.ts';
import type { Image, Layer } from '../oci/model.ts';
import type { TarItem } from '../oci/tar/format.ts';
import type { Records } from '../store/records.ts';
import type { Store } from '../store/store.ts';
import { readerFor, type Distribution, type Finding, type Package } from './packages.ts';

export interface Inventory {
  readonly distribution: Distribution | undefined;
  /** Sorted by type, name and path. */
  readonly packages: readonly Package[];
}

interface LayerInventory {
  /** Paths at and below which the lower layers no longer count. */
  readonly hidden: string[];
  readonly found: [path: string, finding: Finding][];
}

const MAX_DATABASE_BYTES = 64 << 20;

function inventories(store: Store): Records<LayerInventory> {
  return store.records('layer-packages-1');
}

/** Reads a layer's packages from its entries, and remembers them. Only the bodies of databases are read. */
async function takeInventory(
  store: Store,
  layer: Layer,
  items: Iterable<TarItem> | AsyncIterable<TarItem>,
): Promise<LayerInventory> {
  const inventory: LayerInventory = { hidden: [], found: [] };
  for await (const { entry, body } of items) {
    const { path, type, opaque } = entry;
    if (opaque || type === 'whiteout' || type === 'symlink') inventory.hidden.push(path);
    const read = type === 'file' && readerFor(path);
    if (!read) continue;
    const shown = `/${fromBytePath(path)}`;
    inventory.found.push([path, read((await readLimited(body, shown, MAX_DATABASE_BYTES)).toString(), shown)]);
  }
  inventories(store).put(hexOf(layer.diffId), inventory);
  return inventory;
}

/** Takes a new layer's inventory from the files that it was packed from, which saves unpacking it for an SBOM. */
export async function noteLayer(store: Store, layer: Layer, changes: readonly Change[]): Promise<void> {
  const items = changes.map((entry) => ({ entry, body: readContent(entry) }));
  await takeInventory(store, layer, items);
}

async function inventoryOf(store: Store, layer: Layer): Promise<LayerInventory> {
  const known = inventories(store).get(hexOf(layer.diffId));
  return known ?? takeInventory(store, layer, (await import('../oci/layer.ts')).readLayer(store.blobs, layer));
}

/** The Debian, Alpine and Python packages that a container of the image sees. */
export async function imageInventory(store: Store, image: Pick<Image, 'layers'>): Promise<Inventory> {
  const visible = new Map<string, Finding>();
  for (const layer of await Promise.all(image.layers.map((layer) => inventoryOf(store, layer)))) {
    const hidden = new Set(layer.hidden);
    for (const path of visible.keys()) if (hidden.has('') || within(hidden, path)) visible.delete(path);
    for (const [path, finding] of layer.found) visible.set(path, finding);
  }
  const order = ({ type, name, path, architecture }: Package): string => [type, name, path, architecture].join(' ');
  return {
    distribution: (visible.get('etc/os-release') ?? visible.get('usr/lib/os-release'))?.distribution,
    packages: [...visible.values()]
      .flatMap(({ packages = [] }) => packages)
      .sort((a, b) => (order(a) < order(b) ? -1 : 1)),
  };
}
