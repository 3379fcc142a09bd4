// What an exported cache lists, besides its layers.
import * as z from 'zod/mini';
import { MachineError } from '../../errors.ts';
import { isDigest, type DiffId } from '../../oci/digest.ts';
import { parseChecked } from '../../oci/documents.ts';
import { MediaType, type Layer } from '../../oci/model.ts';
import type { MadeLayer } from '../made-layer.ts';
import type { StepRecord } from '../step-record.ts';

/** Its version is the format's: a cache of any other type is passed over. */
export const CACHE_TYPE = 'application/vnd.salt-bake.cache.v1+json';
export const MAX_CACHE_DOCUMENT_BYTES = 32 << 20;

export interface CacheDocument {
  /** Bootstrapped bases and the parts of Salt runtimes. */
  readonly made: readonly (MadeLayer & { readonly key: string })[];
  /** A state's ID can hold a pillar value, so states are left out. */
  readonly steps: readonly (Omit<StepRecord, 'states'> & { readonly key: string })[];
}

const text = z.string();
const count = z.int().check(z.nonnegative());
/** A key becomes a file name. */
const key = text.check(z.regex(/^[0-9a-f]{64}$/));
const digest = z.custom<DiffId>((value) => typeof value === 'string' && isDigest(value));
const layer = z.object({ mediaType: z.literal(MediaType.gzipLayer), digest, size: count, diffId: digest });
const fileRead = z.union([z.tuple([z.enum(['file', 'listing']), text, text]), z.tuple([z.literal('all-files')])]);

const schema = z.object({
  made: z.array(z.object({ key, layer, madeAt: count })),
  steps: z.array(
    z.object({
      key,
      reads: z.object({
        files: z.array(z.tuple([fileRead, text])),
        image: z._default(z.array(z.tuple([z.tuple([z.enum(['opened', 'sized']), text]), text])), []),
        pillarSources: text,
        pillar: z.nullable(z.array(z.tuple([z.array(text), text]))),
        secrets: z.record(text, z.never()),
      }),
      madeAt: count,
      asksForLatest: z.boolean(),
      usesPackages: z.boolean(),
      layers: z.array(layer),
      outline: z.optional(z.object({ shape: text, files: z.record(text, z.tuple([count, text])) })),
      firstStart: z.array(text),
    }),
  ),
});

/** Only what the schema names comes through, on the way out as on the way in. */
export function checkedCache(document: CacheDocument): CacheDocument {
  const result = schema.safeParse(document);
  if (!result.success) throw new MachineError('a record in the store is damaged', { hint: 'Build with --no-cache.' });
  return result.data;
}

export function parseCache(bytes: Buffer): CacheDocument {
  return parseChecked(schema, bytes, 'its list of records');
}

export function exportedLayers({ made, steps }: CacheDocument): Layer[] {
  return [...made.map(({ layer }) => layer), ...steps.flatMap(({ layers }) => layers)];
}
