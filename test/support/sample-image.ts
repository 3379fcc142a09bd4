// Small images that need no build, for testing how images are moved.
import { afterAll } from 'vitest';
import type { BuildOptions, BuiltImage } from '../../src/build/options.ts';
import { writeLayer } from '../../src/oci/layer.ts';
import { writeImage } from '../../src/oci/manifest.ts';
import { hostPlatform, type Image } from '../../src/oci/model.ts';
import type { Event } from '../../src/progress/events.ts';
import { recipeFromText } from '../../src/recipe/load.ts';
import { Store } from '../../src/store/store.ts';
import { folderWith } from './bake.ts';

const stores: Store[] = [];
afterAll(async () => {
  for (const store of stores.splice(0)) await store.close();
});

/** A session on a new, empty store. */
export async function newSession(options: BuildOptions = {}) {
  const store = await Store.open(folderWith());
  stores.push(store);
  const events: Event[] = [];
  return { store, options, events, signal: new AbortController().signal, report: (it: Event) => void events.push(it) };
}

export type SampleSession = Awaited<ReturnType<typeof newSession>>;

/** Each layer is its files by path. `null` deletes one. */
export async function sampleImage(
  { store }: SampleSession,
  files: Record<string, string | Buffer | null>[],
  { name = 'app', platform = hostPlatform(), recipe = 'from: base' } = {},
): Promise<BuiltImage> {
  const itemOf = ([path, content]) => ({
    entry: {
      ...{ path, mode: 0o755, uid: 0, gid: 0, mtime: 0, size: Buffer.byteLength(content ?? '') },
      type: content === null ? ('whiteout' as const) : ('file' as const),
    },
    body: [Buffer.from(content ?? '')],
  });
  const layers = await Promise.all(files.map((layer) => writeLayer(store.blobs, Object.entries(layer).map(itemOf))));
  const image: Image = {
    platform,
    created: '2024-01-01T00:00:00Z',
    config: { Cmd: ['/hello'], Env: ['A=b'], Healthcheck: { Test: ['CMD', '/hello'], Interval: 5e9 } },
    layers,
    history: layers.map(() => ({ created_by: 'sample' })),
  };
  const manifest = await writeImage(store.blobs, image);
  return { recipe: recipeFromText(folderWith(), name, recipe), image, manifest, steps: [] };
}
