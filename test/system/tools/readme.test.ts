import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { packageRoot } from '../../../src/package.ts';
import { recipeFromText } from '../../../src/recipe/load.ts';
import { command, folderWith, sharedHome } from '../../support/bake.ts';

function examples(language: string) {
  const readme = readFileSync(join(packageRoot, 'README.md'), 'utf8');
  const blocks = [...readme.matchAll(/^```(\w*)\n([^]*?)^```$/gm)].filter((block) => block[1] === language);
  return blocks.map((block) => block[2]!);
}

test("the README's commands run in order in an empty folder", async () => {
  // `npm start` is the same command after a set-up, which `npm test` has done.
  const lines = examples('sh').flatMap((block) => block.replaceAll('npm start -- ', 'bake ').split('\n'));
  const commands = lines.filter((line) => line.startsWith('bake '));
  expect(commands).toContainEqual(expect.stringContaining('build salt-master'));
  const script = ['bake() { "$NODE" "$BAKE" "$@"; }', ...commands].join('\n');
  const env = { NODE: process.execPath, BAKE: command, BAKE_HOME: sharedHome };
  const { stdout } = await execa('sh', ['-ec', script], { cwd: folderWith(), env, stdin: 'ignore' });
  expect(stdout).toMatch(/^salt-master sha256:/m);
});

test("the README's recipes are valid", () => {
  const recipes = examples('yaml').map((text) => recipeFromText(folderWith(), 'example', text));
  expect(recipes).not.toEqual([]);
});
