import { generateKeyPairSync } from 'node:crypto';
import { join } from 'node:path';
import { execa } from 'execa';
import { bakeOk, folderWith } from '../../support/bake.ts';
import type { Dockerd } from '../../support/dockerd.ts';

export const VERSIONS = ['3008', '3006'] as const;
export const PATIENCE = { timeout: 180_000, interval: 1000 };

/** Salt VERSION with no role, as the recipe `common`. Every test file spells it alike, so that it is built once. */
export function commonRecipe(version: string) {
  const recipe =
    version === '3008'
      ? { from: 'salt-common' }
      : {
          from: 'base',
          salt: { version },
          pillar: { salt: { source: { engine: 'pip', version } } },
          steps: [{ sls_build: ['salt.install'] }],
        };
  return { 'images/common.yaml': JSON.stringify(recipe) };
}

export function keyPair() {
  return generateKeyPairSync('rsa', {
    modulusLength: 2048,
    privateKeyEncoding: { type: 'pkcs1', format: 'pem' },
    publicKeyEncoding: { type: 'spki', format: 'pem' },
  });
}

/** A git repository with one commit on `master`, which plain HTTP can serve too. */
export async function repositoryWith(files: Record<string, string>) {
  const folder = folderWith(files);
  const git = execa({ cwd: folder });
  await git`git init -q -b master`;
  await git`git add -A`;
  await git`git -c user.name=test -c user.email=test@localhost commit -qm states`;
  await git`git update-server-info`;
  return folder;
}

/** Builds a recipe and loads its docker-archive under the recipe's name. */
export async function load(dockerd: Dockerd, project: string, name: string) {
  const archive = join(folderWith(), 'image.tar');
  await bakeOk(project, ['build', name, '-t', `${name}:latest`, '-o', `docker-archive:${archive}`]);
  await dockerd.docker(['load', '-i', archive]);
}

/** A running container on the network `site`, where its name resolves. */
export async function start(dockerd: Dockerd, name: string, image: string, options: string[] = []) {
  await dockerd.docker(['run', '-d', '--pull=never', '--network=site', '--name', name, ...options, image]);
  const attempt = (...command: string[]) => dockerd.docker(['exec', name, ...command], { reject: false });
  const logs = () => dockerd.docker(['logs', name]);
  async function exec(...command: string[]) {
    const result = await attempt(...command);
    if (result.exitCode === 0) return result.stdout;
    const { stdout, stderr } = await logs();
    throw new Error(`${command.join(' ')} failed:\n${result.stdout}\n${result.stderr}\n${name}:\n${stdout}\n${stderr}`);
  }
  return {
    attempt,
    exec,
    logs,
    ready: (role: 'master' | 'minion') => exec('salt-health', role, '--wait', '180'),
    inspect: async (format: string) => (await dockerd.docker(['inspect', '-f', format, name])).stdout,
    /** What one minion returns for a job. */
    salt: async (minion: string, ...job: string[]) =>
      JSON.parse(await exec('salt', '--out=json', '--static', '--timeout=120', minion, ...job))[minion],
    /** Whether a minion answers. One that has just connected can miss a job, so callers ask until it does. */
    reaches: async (minion: string) => (await attempt('salt', '-t3', minion, 'test.ping')).stdout.includes('True'),
    stop: () => dockerd.docker(['stop', '--time=60', name]),
    remove: () => dockerd.docker(['rm', '--force', name]),
  };
}

export type Container = Awaited<ReturnType<typeof start>>;

/** The IDs of the states that failed, and of those that changed something. */
export function outcome(states: Record<string, { __id__: string; result: boolean; changes: object }>) {
  const ids = (keep: (state: (typeof states)[string]) => boolean) =>
    Object.values(states)
      .filter(keep)
      .map((state) => state.__id__);
  return { failed: ids((state) => !state.result), changed: ids((state) => Object.keys(state.changes).length > 0) };
}
