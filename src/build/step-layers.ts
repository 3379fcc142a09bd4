import { FailedError } from '../errors.ts';
import { keyOf } from '../oci/digest.ts';
import type { Change } from '../oci/entry.ts';
import { writeLayer } from '../oci/layer.ts';
import type { Layer } from '../oci/model.ts';
import { noteLayer } from '../sbom/inventory.ts';
import { ancestorsOf } from './filter.ts';
import { fingerprint } from './fingerprint.ts';
import type { StepInput } from './step-input.ts';

/** Later states rarely touch what an install puts here. */
const BULK = /^(usr|opt)\//;
const SMALLEST_BULK_LAYER = 4 << 20;
/** Docker runs no image of more than 127 layers. From half of that on, each step makes only one. */
const MOST_LAYERS = 125;

/** Stores a step's changes. Changes equal to some that were stored before give that very layer, with no compressing. */
export async function writeStepLayers(input: StepInput, changes: readonly Change[], started: number): Promise<Layer[]> {
  const { session, parent, recipe } = input;
  const { store, signal, epoch } = session;
  if (parent.layers.length >= MOST_LAYERS) {
    throw new FailedError(`${recipe.name}: the image would have more than ${MOST_LAYERS} layers`, {
      hint: 'Apply several SLS in one step.',
    });
  }
  const known = store.records<Layer>('layers');
  const layers: Layer[] = [];
  for (const part of splitChanges(changes, MOST_LAYERS / 2 - parent.layers.length)) {
    const key = keyOf([await fingerprint(part, started, signal), epoch]);
    let layer = known.get(key);
    if (layer && store.blobs.has(layer)) known.touch(key);
    else {
      const clamped = epoch === undefined ? part : part.map((change) => ({ ...change, mtime: Math.min(change.mtime, epoch) }));
      layer = await writeLayer(store.blobs, clamped, signal);
      await noteLayer(store, layer, part);
      known.put(key, layer);
    }
    layers.push(layer);
  }
  return layers;
}

/** A part for each large install, which a rebuild then neither compresses nor pushes again, and one for the rest. */
export function splitChanges(changes: readonly Change[], mostBulkParts: number): Change[][] {
  const outside = new Set(changes.filter(({ path, inode }) => inode && !BULK.test(path)).map(({ inode }) => inode));
  const installs = new Map<string, Change[]>();
  for (const change of changes) {
    const { path, type, snapshot, inode } = change;
    if (!snapshot || !BULK.test(path) || type === 'whiteout' || outside.has(inode)) continue;
    if (!installs.has(snapshot)) installs.set(snapshot, []);
    installs.get(snapshot)?.push(change);
  }
  const bulk = [...installs.values()]
    .filter((part) => part.reduce((total, { size }) => total + size, 0) >= SMALLEST_BULK_LAYER)
    .slice(0, Math.max(0, mostBulkParts));
  const taken = new Set(bulk.flat());
  const rest = changes.filter((change) => !taken.has(change));
  return [...bulk, rest].filter((part) => part.length > 0).map((part) => withFolders(part, changes));
}

function withFolders(part: readonly Change[], all: readonly Change[]): Change[] {
  const paths = new Set<string>();
  for (const { path } of part) {
    paths.add(path);
    for (const folder of ancestorsOf(path)) paths.add(folder);
  }
  return all.filter(({ path }) => paths.has(path));
}
