import { uniqueBlobs } from '../../oci/content.ts';
import { plainDescriptor, writeDocument } from '../../oci/manifest.ts';
import { MediaType } from '../../oci/model.ts';
import { task } from '../../progress/events.ts';
import { lineage } from '../../recipe/lineage.ts';
import { saltRuntime } from '../../salt/runtime.ts';
import { madeLayers } from '../made-layer.ts';
import type { BuiltImage } from '../options.ts';
import type { Session } from '../session.ts';
import { stepRecords } from '../step-record.ts';
import { CACHE_TYPE, checkedCache, exportedLayers, type CacheDocument } from './document.ts';
import { writePlace, type CachePlace } from './place.ts';

/** An image's steps up to the first that may hold, or may have been shaped by, a secret or a generated key. */
function publicSteps({ store, report }: Session, { recipe, steps }: BuiltImage): CacheDocument['steps'] {
  const owners = lineage(recipe).flatMap((owner) => owner.steps.map(() => owner));
  const exported: CacheDocument['steps'][number][] = [];
  for (const [index, step] of steps.entries()) {
    const record = stepRecords(store).get(step.record);
    if (!record) break;
    const keeps = owners[index]!.keep.length > 0 && 'its recipe has `keep`';
    const why = Object.keys(record.reads.secrets).length > 0 ? 'it read a secret' : keeps;
    if (why) {
      report({ type: 'note', subject: recipe.name, text: `the cache gets nothing from ${step.title} on: ${why}` });
      break;
    }
    exported.push({ ...record, key: step.record.split('/')[0]! });
  }
  return exported;
}

/** The bootstrapped bases under the images, and the Salt runtimes that a new machine needs to run a changed step. */
async function madeFor(session: Session, built: readonly BuiltImage[]): Promise<CacheDocument['made']> {
  const used = new Set(built.map(({ image }) => image.layers[0]?.digest));
  for (const { recipe, image } of built) {
    for (const { salt } of lineage(recipe).filter(({ steps }) => steps.length > 0)) {
      const { mounts } = await saltRuntime(session, salt, image.platform);
      for (const mount of mounts) if (mount.kind === 'layer') used.add(mount.layer.digest);
    }
  }
  const records = madeLayers(session.store);
  return records
    .keys()
    .sort()
    .flatMap((key) => {
      const made = records.get(key);
      return made && used.has(made.layer.digest) ? { ...made, key } : [];
    });
}

/** Replaces the cache at each place with what these images were built from. */
export async function exportCache(
  session: Session,
  places: readonly CachePlace[],
  built: readonly BuiltImage[],
): Promise<void> {
  const { blobs } = session.store;
  const all = built.flatMap((image) => publicSteps(session, image));
  const steps = [...new Map(all.map((step) => [JSON.stringify(step), step])).values()];
  const document = checkedCache({ made: await madeFor(session, built), steps });
  const root = await writeDocument(blobs, MediaType.manifest, {
    schemaVersion: 2,
    mediaType: MediaType.manifest,
    config: await writeDocument(blobs, CACHE_TYPE, document),
    layers: uniqueBlobs(exportedLayers(document)).map(plainDescriptor),
  });
  for (const place of places) {
    await task(session.report, { subject: 'cache', task: `export to ${place.text}` }, () =>
      writePlace(session, place, root),
    );
  }
}
