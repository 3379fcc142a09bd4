import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { inflateRawSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { CHUNK_SIZE, inBlocks } from '../../../src/oci/blocks.ts';
import { decompress } from '../../../src/oci/decompress.ts';
import { gzip } from '../../../src/oci/gzip.ts';

/** Noise that repeats, so that it compresses. */
function sample(size: number) {
  return Buffer.alloc(size, createHash('shake256', { outputLength: 20_011 }).update('seed').digest());
}

async function* pieces(data: Buffer, size: number) {
  for (let at = 0; at < data.length; at += size) yield data.subarray(at, at + size);
}

test.each([0, 1, CHUNK_SIZE - 1, CHUNK_SIZE, 2 * CHUNK_SIZE + 1])(
  'gzip reads %i bytes back, as one member',
  async (size) => {
    const data = sample(size);
    const packed = await buffer(gzip(inBlocks([data])));
    expect(execFileSync('gzip', ['-d'], { input: packed, maxBuffer: Infinity }).equals(data)).toBe(true);
    expect(inflateRawSync(packed.subarray(10, -8)).length).toBe(size);
  },
);

test('the result depends on neither the chunks nor the number of cores', async () => {
  const data = sample(3 * CHUNK_SIZE + 5);
  const results = await Promise.all([
    buffer(gzip(inBlocks([data]), { parallel: 1 })),
    buffer(gzip(inBlocks(pieces(data, CHUNK_SIZE)), { parallel: 2 })),
    buffer(gzip(inBlocks(pieces(data, 70_001)), { parallel: 16 })),
  ]);
  expect(new Set(results.map((result) => result.toString('hex'))).size).toBe(1);
});

test('input is read only as fast as output is', async () => {
  let taken = 0;
  const endless = function* () {
    for (; ; taken++) yield Buffer.alloc(CHUNK_SIZE);
  };
  const output = gzip(endless(), { parallel: 3 });
  for (let count = 0; count < 3; count++) await output.next();
  await output.return(undefined);
  expect(taken).toBeLessThanOrEqual(4);
});

test.each(['gzip', 'zstd'])('%s is recognised in chunks of any size, and refused when cut short', async (program) => {
  const data = sample(300);
  const packed = execFileSync(program, ['-c'], { input: data });
  expect(await buffer(decompress(pieces(packed, 1)))).toEqual(data);
  await expect(buffer(decompress(pieces(packed.subarray(0, -9), 50)))).rejects.toThrow(`cannot decompress ${program}`);
});

test('other data passes unchanged', async () => {
  for (const size of [0, 2, 300]) expect(await buffer(decompress(pieces(sample(size), 3)))).toEqual(sample(size));
});
