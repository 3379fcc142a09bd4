import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { afterAll } from 'vitest';
import { packageRoot } from '../../src/package.ts';

export const command = join(packageRoot, 'dist', 'bake.cjs');

/** Kept between runs, so that the base and the Salt runtimes are made once. */
export const sharedHome = process.env.BAKE_TEST_HOME ?? join(tmpdir(), 'bake-test-store');

const folders: string[] = [];
afterAll(() => {
  for (const folder of folders.splice(0)) rmSync(folder, { recursive: true, force: true });
});

export function writeFiles(folder: string, files: Record<string, string | Buffer>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

/** A folder that is removed when the test file ends. */
export function folderWith(files: Record<string, string | Buffer> = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'bake-test-'));
  folders.push(folder);
  writeFiles(folder, files);
  return folder;
}

/** Runs the bundled command in a project. It does not throw on failure. */
export function bake(project: string, args: string[], env: Record<string, string> = {}) {
  return execa(process.execPath, [command, ...args], {
    cwd: project,
    env: { BAKE_HOME: sharedHome, ...env },
    stdin: 'ignore',
    reject: false,
  });
}

/** The same, but a failure throws, with the command's output. */
export async function bakeOk(project: string, args: string[], env: Record<string, string> = {}) {
  const result = await bake(project, args, env);
  if (result.exitCode !== 0) throw new Error(`bake ${args.join(' ')} exited ${result.exitCode}\n${result.stderr}`);
  return result;
}
