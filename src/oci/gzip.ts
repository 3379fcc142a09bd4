import { availableParallelism } from 'node:os';
import { promisify } from 'node:util';
import { constants, crc32, deflateRaw } from 'node:zlib';
import { Blocks, CHUNK_SIZE } from './blocks.ts';

/** Nearly as fast as level 1, and nearly as small as level 6. */
const LEVEL = 4;
const WINDOW = 32 * 1024;
/** No name, no time and no system: the bytes depend on the content alone. */
const HEADER = Buffer.from([0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff]);

/**
 * One gzip member, whose blocks are compressed side by side on the thread pool. Blocks have a fixed
 * size, so the result depends neither on how the input is chunked nor on `parallel`.
 */
export async function* gzip(
  chunks: AsyncIterable<Buffer> | Iterable<Buffer>,
  parallel = Math.min(availableParallelism() + 1, 16),
): AsyncGenerator<Buffer> {
  const blocks = new Blocks();
  const running: Promise<Buffer>[] = [];
  let dictionary: Buffer | undefined;
  let crc = 0;
  let size = 0;
  const start = (block: Buffer, finishFlush: number): void => {
    // With room for the whole result, a block makes one trip to the pool.
    const options = { level: LEVEL, dictionary, finishFlush, chunkSize: CHUNK_SIZE + WINDOW };
    const compressed = promisify(deflateRaw)(block, options);
    compressed.catch(() => undefined); // It is awaited in its turn, unless the stream is abandoned.
    running.push(compressed);
    dictionary = block.subarray(-WINDOW);
    // An empty buffer can reach zlib as a null pointer, which resets the sum.
    if (block.length > 0) crc = crc32(block, crc);
    size += block.length;
  };

  yield HEADER;
  for await (const chunk of chunks) {
    for (const block of blocks.add(chunk)) {
      start(block, constants.Z_SYNC_FLUSH);
      if (running.length >= parallel) yield* running.splice(0, 1);
    }
  }
  start(blocks.take(), constants.Z_FINISH);
  yield* running;
  const trailer = Buffer.alloc(8);
  trailer.writeUInt32LE(crc, 0);
  trailer.writeUInt32LE(size % 2 ** 32, 4);
  yield trailer;
}
