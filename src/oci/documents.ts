// The JSON documents of an image, as anyone may have written them.
import * as z from 'zod/mini';
import { MachineError, messageOf } from '../errors.ts';
import { digestOf, isDigest, type Digest } from './digest.ts';
import type { Descriptor } from './model.ts';

/** The size up to which the distribution specification asks registries to take a manifest. */
const MAX_DOCUMENT_BYTES = 4 << 20;
const MAX_LAYERS = 256;
const MAX_INDEX_ENTRIES = 10_000;

/** Anywhere that blobs and manifests can be read from. Callers verify what they get. */
export interface BlobSource {
  read(blob: Descriptor): AsyncIterable<Uint8Array>;
}

/** Go writes an absent list or map as null. */
function optional<T extends z.ZodMiniType>(schema: T): z.ZodMiniType<z.output<T> | undefined> {
  return z.optional(
    z.pipe(
      z.nullable(schema),
      z.transform((value) => value ?? undefined),
    ),
  );
}

function defineSchemas() /* eslint-disable-line @typescript-eslint/explicit-function-return-type */ {
  const text = z.string();
  const texts = z.array(text);
  const digest = z.custom<Digest>((value) => typeof value === 'string' && isDigest(value), 'not a SHA-256 digest');
  const annotations = optional(z.record(text, text));
  const set = optional(z.record(text, z.object({})));
  const platform = { os: text, architecture: text, variant: optional(text) };
  const descriptor = z.looseObject({
    mediaType: text,
    digest,
    size: z.int().check(z.nonnegative()),
    platform: optional(z.looseObject(platform)),
    artifactType: optional(text),
    annotations,
  });
  const duration = optional(z.number());
  return {
    index: z.looseObject({ manifests: optional(z.array(descriptor).check(z.maxLength(MAX_INDEX_ENTRIES))) }),
    artifact: z.object({ config: descriptor }),
    manifest: z.object({
      config: descriptor,
      layers: optional(z.array(descriptor).check(z.maxLength(MAX_LAYERS))),
    }),
    config: z.object({
      ...platform,
      created: optional(text),
      config: optional(
        z.object({
          Entrypoint: optional(texts),
          Cmd: optional(texts),
          Env: optional(texts),
          User: optional(text),
          WorkingDir: optional(text),
          ExposedPorts: set,
          Volumes: set,
          Labels: annotations,
          Healthcheck: optional(
            z.object({
              Test: z._default(texts, []),
              Interval: duration,
              Timeout: duration,
              StartPeriod: duration,
              StartInterval: duration,
              Retries: optional(z.int()),
            }),
          ),
          StopSignal: optional(text),
        }),
      ),
      rootfs: z.object({ diff_ids: optional(z.array(digest)) }),
      history: optional(
        z.array(
          z.object({
            created: optional(text),
            created_by: optional(text),
            comment: optional(text),
            empty_layer: optional(z.boolean()),
          }),
        ),
      ),
    }),
  };
}

type Schemas = ReturnType<typeof defineSchemas>;
export type DocumentKind = keyof Schemas;
export type Document<K extends DocumentKind> = z.output<Schemas[K]>;

/** Made on first use: a cached build reads no document. */
let schemas: Schemas | undefined;

/** Parses JSON from outside and checks its shape. `what` names it in an error. */
export function parseChecked<T>(schema: z.ZodMiniType<T>, bytes: Buffer, what: string): T {
  let data: unknown;
  try {
    data = JSON.parse(bytes.toString());
  } catch (cause) {
    throw new MachineError(`${what} is not JSON: ${messageOf(cause)}`, { cause });
  }
  const result = schema.safeParse(data);
  if (result.success) return result.data;
  const { path, code } = result.error.issues[0]!;
  const fault = code === 'too_big' ? 'is too large' : 'is missing or wrong';
  throw new MachineError(`${what} is not valid: ${path.join('.') || 'its top level'} ${fault}`);
}

export function parseDocument<K extends DocumentKind>(kind: K, bytes: Buffer, what: string): Document<K> {
  schemas ??= defineSchemas();
  return parseChecked(schemas[kind] as unknown as z.ZodMiniType<Document<K>>, bytes, what);
}

function documentTooLarge(what: string, limit: number): MachineError {
  return new MachineError(`${what} is larger than the limit of ${limit >> 20} MiB`);
}

export async function readLimited(
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  what: string,
  limit = MAX_DOCUMENT_BYTES,
): Promise<Buffer> {
  const parts: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > limit) throw documentTooLarge(what, limit);
    parts.push(chunk);
  }
  return Buffer.concat(parts);
}

export async function readVerified(
  source: BlobSource,
  blob: Descriptor,
  what: string,
  limit = MAX_DOCUMENT_BYTES,
): Promise<Buffer> {
  if (blob.size > limit) throw documentTooLarge(what, limit);
  const bytes = await readLimited(source.read(blob), what, limit);
  const digest = digestOf(bytes);
  if (digest !== blob.digest) throw new MachineError(`${what} has the wrong content: got ${digest}`);
  return bytes;
}

export async function readDocument<K extends DocumentKind>(
  kind: K,
  source: BlobSource,
  blob: Descriptor,
): Promise<Document<K>> {
  const what = `the ${kind} ${blob.digest}`;
  return parseDocument(kind, await readVerified(source, blob, what), what);
}
