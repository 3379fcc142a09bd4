import { createHash, type Hash } from 'node:crypto';

export type Digest = `sha256:${string}`;

/** The digest of a layer before compression. It never names a blob. */
export type DiffId = Digest & { readonly uncompressed: true };

export function isDigest(text: string): text is Digest {
  return /^sha256:[0-9a-f]{64}$/.test(text);
}

export function finishDigest(hash: Hash): Digest {
  return `sha256:${hash.digest('hex')}`;
}

export function digestOf(data: string | Uint8Array): Digest {
  return finishDigest(createHash('sha256').update(data));
}

export function hexOf(digest: Digest): string {
  return digest.slice('sha256:'.length);
}

/** A hash of JSON data, for cache keys. The order of keys counts. */
export function keyOf(data: unknown): string {
  return hexOf(digestOf(JSON.stringify([data])));
}
