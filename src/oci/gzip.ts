import { availableParallelism } from 'node:os';
import { promisify } from 'node:util';
import { constants, crc32, deflateRaw } from 'node:zlib';
import { CHUNK_SIZE } from './blocks.ts';

const SETTINGS = {
  // Nearly as fast as level 1, and nearly as small as level 6.
  level: 4,
  memLevel: 9,
  finishFlush: constants.Z_SYNC_FLUSH,
  // With room for most results, a block makes one trip to the thread pool.
  chunkSize: CHUNK_SIZE / 2,
};
/** No name, no time and no system: the bytes depend on the content alone. */
const HEADER = Buffer.from([0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff]);
const EMPTY_LAST_BLOCK = Buffer.from([3, 0]);

interface GzipOptions {
  readonly parallel?: number;
  readonly onCompressed?: (block: Buffer) => void;
}

/**
 * One gzip member of blocks, none empty, which are compressed side by side. The result does not depend on `parallel`.
 * Letting a block refer to the one before would save 0.2%, and take 7% longer.
 */
export async function* gzip(
  blocks: AsyncIterable<Buffer> | Iterable<Buffer>,
  { parallel = Math.min(availableParallelism() + 1, 16), onCompressed }: GzipOptions = {},
): AsyncGenerator<Buffer> {
  const running: Promise<Buffer>[] = [];
  let crc = 0;
  let size = 0;
  yield HEADER;
  for await (const block of blocks) {
    const compressed = promisify(deflateRaw)(block, SETTINGS).finally(() => onCompressed?.(block));
    compressed.catch(() => undefined); // It is awaited in its turn, unless the stream is abandoned.
    running.push(compressed);
    crc = crc32(block, crc);
    size += block.length;
    if (running.length >= parallel) yield* running.splice(0, 1);
  }
  yield* running;
  const trailer = Buffer.alloc(8);
  trailer.writeUInt32LE(crc, 0);
  trailer.writeUInt32LE(size % 2 ** 32, 4);
  yield Buffer.concat([EMPTY_LAST_BLOCK, trailer]);
}
