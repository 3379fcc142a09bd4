import { chmodSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { FileRead } from '../../../src/salt/protocol.ts';
import { MISSING, SourceTree, withShippedStates } from '../../../src/salt/source-tree.ts';
import { withStore } from '../../../src/store/store.ts';
import { folderWith, writeFiles } from '../../support/bake.ts';

const digestsOf = (folder: string, reads: FileRead[], copied = false) =>
  withStore({ home: folderWith() }, async (store) => {
    const tree = new SourceTree(store, { base: withShippedStates([folder]) });
    const source = copied ? tree.copyTo(store.temporaryFolder()) : tree;
    return reads.map((read) => source.digest(read));
  });

test("a project's state hides the shipped one whole, and its custom modules hide none", async () => {
  const folder = folderWith({ 'postgres.sls': '', '_states/own.py': '' });
  const paths = ['postgres/init.sls', '_states/pgsql.py', 'salt/pins/build.txt', '../escape'];
  const digests = await digestsOf(
    folder,
    paths.map((path) => ['file', 'base', path]),
  );
  expect(digests.map((digest) => digest === MISSING)).toEqual([true, false, false, true]);
});

test('a copy answers as its original does, links and large files included', async () => {
  const outside = folderWith({ 'tree/file': 'outside', single: 'single' });
  const folder = folderWith({ 'app/a': 'a', 'app/large': Buffer.alloc(2 << 20), 'app/.git/config': '' });
  chmodSync(join(folder, 'app/a'), 0o750);
  const links = { 'app/inside': 'a', alias: 'app', away: join(outside, 'tree'), 'app/dangling': 'none' };
  for (const [path, target] of Object.entries(links)) symlinkSync(target, join(folder, path));
  symlinkSync('../single', join(outside, 'tree/up'));
  const files = ['app/a', 'app/large', 'alias/inside', 'away/file', 'away/up'].map((path): FileRead => [
    'file',
    'base',
    path,
  ]);
  const reads: FileRead[] = [...files, ['listing', 'base', ''], ['listing', 'base', 'a'], ['all-files']];
  const original = await digestsOf(folder, reads);
  expect(original).not.toContain(MISSING);
  expect(await digestsOf(folder, reads, true)).toEqual(original);
});

test('a listing changes only with the names under its prefix', async () => {
  const folder = folderWith({ 'app/files/a': 'a' });
  const listing = () => digestsOf(folder, [['listing', 'base', 'app/files']]);
  const before = await listing();
  writeFiles(folder, { 'app/files/a': 'edited', 'app/other': '' });
  expect(await listing()).toEqual(before);
  writeFiles(folder, { 'app/files/deep/b': '' });
  expect(await listing()).not.toEqual(before);
});
