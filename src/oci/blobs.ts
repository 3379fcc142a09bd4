import { createHash, randomUUID } from 'node:crypto';
import {
  createReadStream,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { MachineError, hasCode } from '../errors.ts';
import { digestOf, finishDigest, hexOf, isDigest, type Digest } from './digest.ts';

export interface BlobRef {
  readonly digest: Digest;
  readonly size: number;
}

/** A large blob goes to disk while it still arrives, so that little is left to wait for at its end. */
const SYNC_EVERY = 8 << 20;

/** Stored data was missing or damaged, and has been dropped: the same work, done again, remakes it. */
export class DamagedError extends MachineError {}

/** Files named by their digest, in a folder's `blobs/sha256`, as in an OCI layout. */
export class Blobs {
  private readonly folder: string;

  /** `staging` is where unfinished blobs are written, on the same filesystem. */
  constructor(
    root: string,
    private readonly staging: () => string,
  ) {
    this.folder = join(root, 'blobs', 'sha256');
  }

  path(digest: Digest): string {
    if (!isDigest(digest)) throw new MachineError(`${JSON.stringify(digest)} is not a SHA-256 digest`);
    return join(this.folder, hexOf(digest));
  }

  has({ digest, size }: BlobRef): boolean {
    return statSync(this.path(digest), { throwIfNoEntry: false })?.size === size;
  }

  /** Stores a stream whole or not at all. With `expected`, other content is refused. */
  async write(chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>, expected?: BlobRef): Promise<BlobRef> {
    const partial = join(this.staging(), `blob-${randomUUID()}`);
    const file = await open(partial, 'wx', 0o644);
    try {
      const hash = createHash('sha256');
      let size = 0;
      let synced = Promise.resolve();
      for await (const chunk of chunks) {
        size += chunk.length;
        if (expected && size > expected.size) {
          throw new MachineError(`blob ${expected.digest} is larger than its stated ${expected.size} bytes`);
        }
        hash.update(chunk);
        // Into the page cache, which is quicker than a trip through the thread pool.
        writeFileSync(file.fd, chunk);
        if (size % SYNC_EVERY >= chunk.length) continue;
        synced = synced.then(() => file.datasync());
        synced.catch(() => undefined);
      }
      const digest = finishDigest(hash);
      if (expected && digest !== expected.digest) {
        throw new MachineError(`a blob has the wrong content: got ${digest}, wanted ${expected.digest}`);
      }
      await Promise.all([synced, file.datasync()]);
      mkdirSync(this.folder, { recursive: true });
      renameSync(partial, this.path(digest));
      return { digest, size };
    } finally {
      await file.close();
      rmSync(partial, { force: true });
    }
  }

  async writeJson(data: unknown): Promise<BlobRef> {
    const bytes = Buffer.from(JSON.stringify(data));
    const blob = { digest: digestOf(bytes), size: bytes.length };
    const intact = existsSync(this.path(blob.digest)) && bytes.equals(readFileSync(this.path(blob.digest)));
    return intact ? blob : this.write([bytes]);
  }

  /** Streams a blob. A damaged one is deleted, and the stream throws before its last chunk. */
  async *read({ digest }: BlobRef): AsyncGenerator<Buffer> {
    const hash = createHash('sha256');
    let held: Buffer | undefined;
    try {
      for await (const chunk of createReadStream(this.path(digest), { highWaterMark: 1 << 20 })) {
        if (held) yield held;
        held = chunk as Buffer;
        hash.update(held);
      }
    } catch (cause) {
      throw hasCode(cause, 'ENOENT') ? new DamagedError(`blob ${digest} is missing`, { cause }) : cause;
    }
    if (finishDigest(hash) !== digest) {
      rmSync(this.path(digest), { force: true });
      throw new DamagedError(`blob ${digest} was damaged, and has been removed`, { hint: 'Run the command again.' });
    }
    if (held) yield held;
  }

  /** For a reader that checks the digest itself. If that fails, call `verify`. */
  async *readUnverified(blob: BlobRef): AsyncGenerator<Buffer> {
    yield* this.has(blob) ? createReadStream(this.path(blob.digest), { highWaterMark: 1 << 18 }) : this.read(blob);
  }

  /** Deletes a damaged blob, and throws. */
  async verify(blob: BlobRef): Promise<void> {
    for await (const chunk of this.read(blob)) void chunk;
  }

  async readBytes(blob: BlobRef): Promise<Buffer> {
    const chunks: Buffer[] = [];
    for await (const chunk of this.read(blob)) chunks.push(chunk);
    return Buffer.concat(chunks);
  }
}
