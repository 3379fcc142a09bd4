import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { bake, folderWith } from '../../support/bake.ts';

const MEMORY_CAP = { NODE_OPTIONS: '--max-old-space-size=96' };

const times = (count: number, piece: (index: number) => string) =>
  Array.from({ length: count }, (_, i) => piece(i)).join('');
const laughs = times(30, (i) => `  a${i + 1}: &a${i + 1} [${times(9, () => `*a${i}, `)}]\n`);

test.each([
  ['brackets', ` ${'['.repeat(1e6)}`, 'deeper than the limit of 64'],
  ['dashes', `\n${'- '.repeat(5e5)}`, 'deeper than the limit of 64'],
  ['nested aliases', `\n  a0: &a0 x\n${times(70, (i) => `  a${i + 1}: &a${i + 1} [*a${i}]\n`)}`, 'limit of 64'],
  ['multiplied aliases', `\n  a0: &a0 x\n${laughs}`, 'limit of 50000 values'],
  ['aliases of a long text', `\n  a: &a ${'x'.repeat(5e5)}\n  b: [*a, *a, *a]`, 'limit of 1 MiB, with aliases'],
  ['many aliases', `\n  a: &a x\n  b: [${'*a,'.repeat(1001)}]`, 'limit of 1000 aliases'],
  ['a long list', ` [${'a,'.repeat(5e5)}]`, 'limit of 50000 values'],
  ['a list of nothing', `\n${'-\n'.repeat(5e5)}`, 'limit of 50000 values'],
  ['empty mappings', ` [${'{},'.repeat(3e5)}]`, 'limit of 50000 values'],
  ['many keys', `\n${times(9e4, (i) => ` k${i}: 1\n`)}`, 'limit of 50000 values'],
  ['many errors', ` [${','.repeat(9e4)}]`, 'Unexpected ,'],
])('refused under a memory cap: %s', async (_, pillar, message) => {
  const project = folderWith({ 'images/x.yaml': `from: base\npillar:${pillar}` });
  const { exitCode, stderr } = await bake(project, ['build', 'x'], MEMORY_CAP);
  expect(stderr).toMatch(/^images\/x\.yaml:\d+:\d+: /);
  expect(stderr).toContain(message);
  expect(exitCode).toBe(2);
});

test('a huge file and a pipe are refused unread', async () => {
  const project = folderWith({ 'images/huge.yaml': '' });
  truncateSync(join(project, 'images/huge.yaml'), 2 ** 33);
  await execa('mkfifo', [join(project, 'images/pipe.yaml')]);
  expect((await bake(project, ['build', 'huge'], MEMORY_CAP)).stderr).toMatch(/^images\/huge.yaml:1:1: larger than/);
  expect((await bake(project, ['build', 'pipe'])).stderr).toBe('images/pipe.yaml:1:1: is not a regular file');
});
