import { createHash } from 'node:crypto';
import { readFileSync, realpathSync, statSync } from 'node:fs';
import { readContent } from '../oci/changes.ts';
import { digestOf, finishDigest, keyOf, type Digest } from '../oci/digest.ts';
import { toBytePath } from '../oci/entry.ts';
import type { Store } from './store.ts';

/** Below this, reading a file costs no more than looking it up. */
const WORTH_REMEMBERING = 1 << 20;
/** A file changed again within one tick of a coarse clock would keep its ctime. */
const SETTLED_MILLISECONDS = 2000;

/** The digest of a host file. A large one is read again only when its ctime has moved, which no program can undo. */
export function fileDigest(store: Store, file: string, size: number): Digest {
  if (size < WORTH_REMEMBERING) return digestOf(readFileSync(file));
  const status = statSync(file, { bigint: true });
  const key = keyOf([status.dev, status.ino, status.size, status.mtimeNs, status.ctimeNs].map(String));
  const records = store.records<Digest>('file-digests');
  const known = records.get(key);
  if (known) return known;
  const hash = createHash('sha256');
  const content = { file: toBytePath(realpathSync(file)), offset: 0 };
  for (const piece of readContent({ path: content.file, size: Number(status.size), content })) hash.update(piece);
  const digest = finishDigest(hash);
  if (Date.now() - Number(status.ctimeMs) > SETTLED_MILLISECONDS) records.put(key, digest);
  return digest;
}
