import { existsSync, readFileSync, readdirSync, renameSync, rmSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterEach, expect, test, vi } from 'vitest';
import { resolveFormula, type FormulaOptions } from '../../../src/recipe/formulas.ts';
import type { Formula } from '../../../src/recipe/recipe.ts';
import { prune } from '../../../src/store/prune.ts';
import { withStore } from '../../../src/store/store.ts';
import { folderWith, writeFiles } from '../../support/bake.ts';

afterEach(() => vi.unstubAllEnvs());

const git = async (cwd: string, ...args: string[]) =>
  (await execa('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], { cwd })).stdout;

async function commit(repository: string, content: string) {
  writeFiles(repository, { 'app/init.sls': `${content}\n` });
  await git(repository, 'init', '-q');
  await git(repository, 'add', '-A');
  await git(repository, 'commit', '-qm', content);
  return git(repository, 'rev-parse', 'HEAD');
}

const patch = (from: string, to: string) => `--- a/app/init.sls\n+++ b/app/init.sls\n@@ -1 +1 @@\n-${from}\n+${to}\n`;

function resolver(home = folderWith()) {
  return async (formula: Partial<Formula>, options?: FormulaOptions) => {
    const whole = { name: 'app', patches: [], ...formula } as Formula;
    const { folder, commit } = await withStore({ home }, (store) => resolveFormula(store, whole, options));
    return { folder, commit, content: readFileSync(join(folder, 'app/init.sls'), 'utf8').trim() };
  };
}

test('a revision is fetched once, and then needs neither git nor the repository', async () => {
  const [repository, resolve] = [folderWith(), resolver()];
  const first = await commit(repository, 'one');
  await git(repository, 'tag', '-am', 'release', 'v1');
  const second = await commit(repository, 'two');
  for (const rev of ['v1', first.slice(0, 8), first]) {
    expect(await resolve({ git: repository, rev })).toMatchObject({ commit: first, content: 'one' });
  }
  const patches = [join(folderWith({ p: patch('two', 'patched') }), 'p')];
  const patched = await resolve({ git: repository, patches });
  expect(patched).toMatchObject({ commit: second, content: 'patched' });
  expect(existsSync(join((await resolve({ git: repository })).folder, '.git'))).toBe(false);

  await commit(repository, 'three');
  vi.stubEnv('PATH', '/nonexistent');
  expect(await resolve({ git: repository, patches })).toEqual(patched);
  await expect(resolve({ git: repository }, { refresh: true })).rejects.toMatchObject({ exitCode: 3 });
  vi.unstubAllEnvs();
  expect((await resolve({ git: repository }, { refresh: true })).content).toBe('three');
  await expect(resolve({ git: repository, rev: 'v9' })).rejects.toThrow(/formula app: .* has no revision v9/);
  renameSync(join(repository, '.git'), join(repository, 'gone'));
  await expect(resolve({ git: repository, rev: 'v2' })).rejects.toThrow('cannot fetch formula app');
});

test('pruning does not move a formula that is in use to a newer commit', async () => {
  const [repository, home] = [folderWith(), folderWith()];
  const content = async () => (await resolver(home)({ git: repository })).content;
  await commit(repository, 'one');
  await content();
  await commit(repository, 'two');
  for (const path of readdirSync(home, { recursive: true, encoding: 'utf8' })) utimesSync(join(home, path), 1, 1);
  await content();
  await prune({ home, olderThan: 3600 });
  expect(await content()).toBe('one');
  rmSync(join(home, 'formulas'), { recursive: true });
  expect(await content()).toBe('one');
});

test('patches apply in order to a copy, even with the store inside a repository', async () => {
  const home = folderWith();
  await git(home, 'init', '-q');
  const resolve = resolver(home);
  const [path, elsewhere] = [folderWith({ 'app/other.sls': '' }), folderWith({ 'real.sls': 'a\n' })];
  symlinkSync(join(elsewhere, 'real.sls'), join(path, 'app/init.sls'));
  const queue = folderWith({ '02.patch': patch('b', 'c'), '01.patch': patch('a', 'b'), README: 'not a patch' });
  expect((await resolve({ path, patches: [queue] })).content).toBe('c');
  expect(await resolve({ path })).toMatchObject({ folder: path, content: 'a' });

  writeFiles(queue, { '02.patch': patch('b', 'd') });
  expect((await resolve({ path, patches: [queue] })).content).toBe('d');
  writeFiles(elsewhere, { 'real.sls': 'b\n' });
  await expect(resolve({ path, patches: [queue] })).rejects.toMatchObject({
    exitCode: 2,
    message: expect.stringContaining('01.patch: this patch does not apply to formula app'),
    hint: expect.stringContaining('already has this change'),
  });
});

test('links that leave a fetched formula, or that go round, are refused', async () => {
  const repository = folderWith();
  symlinkSync(folderWith({ private: '' }), join(repository, 'out'));
  await commit(repository, 'one');
  await expect(resolver()({ git: repository })).rejects.toThrow('the link out leads out of the formula');
  symlinkSync('..', join(repository, 'app/up'));
  const patches = [folderWith({ 'a.diff': patch('one', 'two') })];
  await expect(resolver()({ path: repository, patches })).rejects.toThrow(/app\/up/);
});
