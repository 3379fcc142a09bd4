import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Blobs, DamagedError } from '../../../src/oci/blobs.ts';
import { digestOf, type DiffId } from '../../../src/oci/digest.ts';
import { readLayer, writeLayer } from '../../../src/oci/layer.ts';
import type { Layer } from '../../../src/oci/model.ts';
import { folderWith } from '../../support/bake.ts';
import { file, item } from '../../support/entries.ts';

const root = folderWith({ shared: '--content--' });
const blobs = new Blobs(root, () => root);

async function paths(layer: Layer) {
  const found: string[] = [];
  for await (const { entry } of readLayer(blobs, layer)) found.push(entry.path);
  return found;
}

test('changes that share an inode become hard links, and both digests are right', async () => {
  const shared = { size: 7, inode: '1', content: { file: join(root, 'shared'), offset: 2 } };
  const layer = await writeLayer(
    blobs,
    ['a', 'b'].map((path) => ({ ...item(path, 'file').entry, ...shared })),
  );
  const blob = blobs.path(layer.digest);
  expect(String(execFileSync('tar', ['-tvf', blob]))).toContain('b link to a');
  expect(String(execFileSync('tar', ['-xOf', blob]))).toBe('content');
  expect(layer.digest).toBe(digestOf(readFileSync(blob)));
  expect(layer.diffId).toBe(digestOf(execFileSync('gzip', ['-dc', blob])));
});

test('a wrong diff ID is refused, and the blob is kept', async () => {
  const layer = await writeLayer(blobs, [file('c')]);
  await expect(paths({ ...layer, diffId: digestOf('') as DiffId })).rejects.toThrow('wrong diff ID');
  expect(await paths(layer)).toEqual(['c']);
});

test('a damaged blob is dropped, even if decompression fails first', async () => {
  const layer = await writeLayer(blobs, [file('d')]);
  const blob = blobs.path(layer.digest);
  writeFileSync(blob, Buffer.concat([readFileSync(blob).subarray(0, 12), Buffer.alloc(8 << 20, 0xff)]));
  await expect(paths(layer)).rejects.toThrow(DamagedError);
  expect(existsSync(blob)).toBe(false);
});

test('an abort stops the writing', async () => {
  await expect(writeLayer(blobs, [file('e', Buffer.alloc(3 << 20))], AbortSignal.abort())).rejects.toThrow('aborted');
});
