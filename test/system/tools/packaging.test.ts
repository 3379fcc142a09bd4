import { cpSync, existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { beforeAll, expect, test } from 'vitest';
import { packageRoot, version } from '../../../src/package.ts';
import { folderWith, sharedHome } from '../../support/bake.ts';

const repository = folderWith();

const CONSUMER = `
import { build, UsageError, type BuiltImage } from 'salt-bake';

const built: BuiltImage[] = await build(['salt-master']);
console.log(built[0]?.manifest.digest);
// @ts-expect-error: with no real types, this wrong option would pass
await build(['missing'], { noCache: 'yes' }).catch((error: unknown) => console.log(error instanceof UsageError));
`;

/** Not the settings that `npm test` passes down, which aim npm at the checkout. */
const env = {
  npm_config_local_prefix: undefined,
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
  BAKE_HOME: sharedHome,
};
const run = async (cwd: string, program: string, ...args: string[]) =>
  (await execa(program, args, { cwd, env })).stdout;

// A copy with its own history, so that packing touches nothing that other tests are using.
beforeAll(async () => {
  for (const name of readdirSync(packageRoot).filter((name) => !['node_modules', 'dist', '.git'].includes(name))) {
    cpSync(join(packageRoot, name), join(repository, name), { recursive: true, verbatimSymlinks: true });
  }
  const git = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  for (const args of [['init'], ['add', '-A'], ['commit', '-m', 'copy']]) await run(repository, 'git', ...git, ...args);
});

/** Installs the package in a new folder, and builds the master with its command in an empty one. */
async function installAndBuild(source: string) {
  const consumer = folderWith({ 'package.json': '{"type": "module"}', 'use.ts': CONSUMER });
  await run(consumer, 'npm', 'install', source);
  const empty = folderWith();
  const printed = await run(empty, join(consumer, 'node_modules/.bin/bake'), 'build', 'salt-master');
  expect(printed).toMatch(/^salt-master sha256:\w{64}$/);
  expect(readdirSync(empty)).toEqual([]);
  return { consumer, installed: join(consumer, 'node_modules/salt-bake') };
}

test('installed from a git URL or from npm pack, the command builds and the library imports with types', async () => {
  const fromGit = await installAndBuild(`git+file://${repository}`);
  symlinkSync(join(packageRoot, 'node_modules'), join(repository, 'node_modules'));
  await run(repository, 'npm', 'pack');
  const fromPack = await installAndBuild(join(repository, `salt-bake-${version}.tgz`));
  expect(existsSync(join(fromPack.installed, 'test'))).toBe(false);

  // The two libraries are the same files, so one compilation judges the types of both.
  await run(repository, 'diff', '-r', join(fromGit.installed, 'dist/lib'), join(fromPack.installed, 'dist/lib'));
  const tsc = join(packageRoot, 'node_modules/.bin/tsc');
  await run(fromPack.consumer, tsc, '--strict', '--module', 'nodenext', '--target', 'es2022', 'use.ts');
  cpSync(join(fromPack.consumer, 'use.js'), join(fromGit.consumer, 'use.js'));
  for (const { consumer } of [fromGit, fromPack]) {
    expect(await run(consumer, process.execPath, 'use.js')).toMatch(/^sha256:\w{64}\ntrue$/);
  }
});
