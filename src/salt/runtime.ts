import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { madeLayer, type LayerRecipe } from '../build/made-layer.ts';
import type { Session } from '../build/session.ts';
import type { Mount } from '../engine/engine.ts';
import { digestOf, keyOf } from '../oci/digest.ts';
import type { Platform } from '../oci/model.ts';
import { guestRoot, packageRoot } from '../package.ts';
import type { Recipe } from '../recipe/recipe.ts';

/** Python and Salt, mounted for a build only. */
export interface SaltRuntime {
  readonly mounts: Mount[];
  readonly python: string;
}

export const PYTHON = '/.bake/runtime/bin/python';
export const PINS: string = join(packageRoot, 'states', 'salt', 'pins');

const fileDigests = new Map<string, string>();
let guestDigest: string | undefined;

/** For the package's own files, which do not change while it runs. */
function digestOfFile(folder: string, name: string): string {
  const file = `${folder}/${name}`;
  if (!fileDigests.has(file)) fileDigests.set(file, digestOf(readFileSync(file)));
  return fileDigests.get(file) as string;
}

function keysOf(
  { version, extensions }: Recipe['salt'],
  platform: Platform,
): Record<'salt' | 'guest' | 'extensions', string> {
  guestDigest ??= keyOf(
    readdirSync(guestRoot, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => `${entry.parentPath}/${entry.name}`.slice(guestRoot.length + 1))
      .filter((path) => !/(^|\/)(\.|__pycache__)/.test(path))
      .sort()
      .map((path) => [path, digestOfFile(guestRoot, path)]),
  );
  const pins = [digestOfFile(PINS, `${version}.txt`), digestOfFile(PINS, 'build.txt')];
  const salt = keyOf(['salt', pins, digestOfFile(guestRoot, 'runtime/build.sh'), platform]);
  return { salt, guest: keyOf(['guest', salt, guestDigest]), extensions: keyOf(['extensions', salt, extensions]) };
}

/** Names a runtime without making it, and alike on every machine. */
export function runtimeKey(salt: Recipe['salt'], platform: Platform): string {
  return keyOf(keysOf(salt, platform));
}

export async function saltRuntime(session: Session, salt: Recipe['salt'], platform: Platform): Promise<SaltRuntime> {
  const keys = keysOf(salt, platform);
  const mounts: Mount[] = [];
  const add = async (target: string, recipe: Omit<LayerRecipe, 'subject' | 'make'>, args: string[]): Promise<void> => {
    const make: LayerRecipe['make'] = async () =>
      (await import('./make-runtime.ts')).makeRuntimeLayer(session, { args, mounts, platform });
    const { layer } = await madeLayer(session, { ...recipe, subject: `salt ${salt.version}`, make });
    mounts.push({ kind: 'layer', layer, target });
  };
  const pins = `/.bake/pins/${salt.version}.txt`;
  await add('/.bake/runtime', { key: keys.salt, task: 'build the runtime' }, [
    'sh',
    '/.bake/src/runtime/build.sh',
    pins,
  ]);
  const installGuest = [PYTHON, '-I', '/.bake/src/runtime/install_guest.py', '/.bake/src'];
  await add('/.bake/guest', { key: keys.guest, task: "compile bake's hooks" }, installGuest);
  if (salt.extensions.length > 0) {
    const install = [PYTHON, '-I', '/.bake/src/runtime/install_extensions.py', ...salt.extensions];
    await add('/.bake/extensions', { key: keys.extensions, task: 'install extensions', refreshes: true }, install);
  }
  return { mounts, python: PYTHON };
}
