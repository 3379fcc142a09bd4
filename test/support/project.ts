import { randomUUID } from 'node:crypto';
import { cpSync, existsSync, linkSync, mkdirSync, readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { bake, bakeOk, folderWith, sharedHome, writeFiles } from './bake.ts';
import { buildLayout, unpack } from './image.ts';

/** A project with one recipe. Its name is new, so that no earlier run's steps are found in the shared store. */
export function projectWith(recipe: string, files: Record<string, string | Buffer> = {}) {
  const name = `app-${randomUUID().slice(0, 8)}`;
  const folder = folderWith({ [`images/${name}.yaml`]: recipe, ...files });
  return {
    name,
    folder,
    write: (more: Record<string, string>) => writeFiles(folder, more),
    setRecipe: (text: string) => writeFiles(folder, { [`images/${name}.yaml`]: text }),
    attempt: (args: string[] = [], env = {}) => bake(folder, ['build', name, ...args], env),
    /** For each step of the recipe: `cached`, or why it ran. */
    async reasons(args: string[] = [], env = {}) {
      const { stderr } = await bakeOk(folder, ['build', name, '--progress', 'json', ...args], env);
      return eventsIn(stderr)
        .filter((event) => event.subject === name && (event.type === 'task-start' || event.outcome === 'cached'))
        .map((event) => event.reason ?? 'cached');
    },
    async image(args: string[] = [], env = {}) {
      const { layout, log } = await buildLayout(folder, name, args, env);
      const root = await unpack(layout);
      return { layout, log, root, read: (path: string) => readFileSync(join(root, path), 'utf8') };
    },
  };
}

export function eventsIn(stderr: string) {
  return stderr.split('\n').map((line) => JSON.parse(line));
}

/** Every path below a folder with its type, mode, owner, link count, target and content, by GNU find and sha256sum. */
export async function describeTree(folder: string) {
  const script =
    "find . -type d -printf '%p d %m %U:%G\\n' -o -printf '%p %y %m %U:%G %n %l\\n'; find . -type f -exec sha256sum {} +";
  return (await execa('sh', ['-c', script], { cwd: folder })).stdout.split('\n').sort();
}

/** The processes whose arguments or mounts hold the text. */
export async function leftBehind(marker: string) {
  const script = 'grep -lsaF -f - /proc/[0-9]*/cmdline /proc/[0-9]*/mountinfo; true';
  return (await execa('sh', ['-c', script], { input: marker })).stdout.split('\n').filter(Boolean);
}

/** A store of the test's own, to damage or prune. It starts with the shared one's base and Salt runtime. */
export async function privateStore() {
  await projectWith('from: base\nsteps: [virtual_init]').reasons();
  const home = folderWith();
  const made = join('records', 'made');
  cpSync(join(sharedHome, made), join(home, made), { recursive: true });
  mkdirSync(join(home, 'blobs', 'sha256'), { recursive: true });
  for (const name of readdirSync(join(home, made))) {
    const blob = join('blobs', ...JSON.parse(readFileSync(join(home, made, name), 'utf8')).layer.digest.split(':'));
    if (existsSync(join(sharedHome, blob)) && !existsSync(join(home, blob)))
      linkSync(join(sharedHome, blob), join(home, blob));
  }
  return home;
}
