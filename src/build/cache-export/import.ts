import { MachineError } from '../../errors.ts';
import { keyOf } from '../../oci/digest.ts';
import { readDocument, readVerified, type BlobSource } from '../../oci/documents.ts';
import { importBlobs } from '../../oci/import.ts';
import type { Descriptor, Layer } from '../../oci/model.ts';
import { rememberHome } from '../../oci/registry/homes.ts';
import { task } from '../../progress/events.ts';
import { madeLayers } from '../made-layer.ts';
import type { Session } from '../session.ts';
import { saveRecord, stepRecords } from '../step-record.ts';
import { CACHE_TYPE, MAX_CACHE_DOCUMENT_BYTES, exportedLayers, parseCache, type CacheDocument } from './document.ts';
import { readPlace, type CachePlace } from './place.ts';

/** Of two results for one key the later is kept, so that machines which share a cache come to agree. */
function newerPart({ store }: Session, { made, steps }: CacheDocument): CacheDocument {
  const isWhole = (layers: readonly Layer[]): boolean => layers.every((layer) => store.blobs.has(layer));
  return {
    made: made.filter(({ key, madeAt }) => {
      const own = madeLayers(store).get(key);
      return !own || own.madeAt < madeAt || !isWhole([own.layer]);
    }),
    steps: steps.filter(({ key, reads, madeAt }) => {
      const own = stepRecords(store).get(`${key}/${keyOf(reads)}`);
      return !own || own.madeAt < madeAt || !isWhole(own.layers);
    }),
  };
}

async function importFrom(session: Session, source: BlobSource, root: Descriptor): Promise<CacheDocument> {
  const { store, signal, started } = session;
  const { config } = await readDocument('artifact', source, root);
  if (config.mediaType !== CACHE_TYPE) throw new MachineError('it is not a cache that this version of bake reads');
  const listed = parseCache(await readVerified(source, config, 'its list of records', MAX_CACHE_DOCUMENT_BYTES));
  const wanted = newerPart(session, listed);
  await importBlobs(source, store.blobs, exportedLayers(wanted), signal);
  // A time in the future would never expire, and would outlast --refresh.
  const past = (madeAt: number): number => Math.min(madeAt, started - 1);
  for (const { key, layer, madeAt } of wanted.made) madeLayers(store).put(key, { layer, madeAt: past(madeAt) });
  for (const { key, ...record } of wanted.steps)
    saveRecord(store, key, { ...record, madeAt: past(record.madeAt), states: [] });
  return wanted;
}

/** Adds a cache's records to the store. A cache that is absent or unusable costs a note, and never the build. */
export async function importCache(session: Session, place: CachePlace): Promise<void> {
  const note = (text: string): void => session.report({ type: 'note', subject: 'cache', text });
  await task(session.report, { subject: 'cache', task: `import from ${place.text}` }, async () => {
    try {
      const imported = await readPlace(session, place, (source, root) => importFrom(session, source, root));
      if (!imported) note(`${place.text} holds no cache yet`);
      else if ('reference' in place) rememberHome(session.store, place.reference, exportedLayers(imported));
    } catch (error) {
      if (!(error instanceof MachineError)) throw error;
      note(`building without ${place.text}: ${error.message}`);
    }
  });
}
