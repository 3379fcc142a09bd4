import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

function findRoot(folder: string): string {
  return existsSync(join(folder, 'package.json')) ? folder : findRoot(dirname(folder));
}

/** Where bake is installed: it holds the shipped images/, states/ and scenarios/. */
export const packageRoot: string = findRoot(dirname(fileURLToPath(import.meta.url)));

/** The Python that runs inside containers. */
export const guestRoot: string = join(packageRoot, 'src', 'guest');

export const version: string = (
  JSON.parse(readFileSync(join(packageRoot, 'package.json'), 'utf8')) as { version: string }
).version;
