// What a CI job does with the command: share a cache, and survive being killed.
import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { digestOf } from '../../../src/oci/digest.ts';
import { blobPath } from '../../../src/oci/layout.ts';
import { publish } from '../../../src/publish/publish.ts';
import { bake, bakeOk, folderWith, writeFiles } from '../../support/bake.ts';
import { anyBlobHolds } from '../../support/image.ts';
import { loginTo, startRegistry, type Registry } from '../../support/registry.ts';
import { newSession, sampleImage } from '../../support/sample-image.ts';
import { faultyProxy } from './servers.ts';

let registry: Registry;
beforeAll(async () => void (registry = await startRegistry({ htpasswd: true })));
afterAll(() => registry?.stop());

const readJson = (...path: string[]) => JSON.parse(readFileSync(join(...path), 'utf8'));
const managed = (path: string, contents: string) => `${path}:\n  file.managed:\n    - contents: "${contents}"\n`;
const emptyStore = () => ({ ...registry.env, BAKE_HOME: folderWith() });

async function built(project: string, args: string[], env: Record<string, string>) {
  const { stderr } = await bakeOk(project, ['build', ...args, '--metadata-file', 'built.json'], env);
  const [{ digest, platforms }] = readJson(project, 'built.json').images;
  return { digest, cached: platforms[0].steps.map(({ cached }) => cached), log: stderr };
}

describe('an exported cache', () => {
  const [TOKEN, unique] = [randomBytes(12).toString('hex'), randomBytes(12).toString('hex')];
  const files = {
    'images/app.yaml': [
      'from: base',
      `pillar: {label: in-pillar-${unique}}`,
      'steps: [{sls_build: [public]}, {sls_build: [private]}, {sls_build: [later]}]',
    ].join('\n'),
    'states/public.sls': `${managed('/public', `public-${unique}`)}{{ pillar.label }}:\n  test.nop\n`,
    'states/private.sls': managed('/private', 'derived-{{ pillar.token[:10] }}'),
    'states/later.sls': managed('/later', `later-${unique}`),
  };
  const args = ['app', '--secret', 'token=env:TOKEN'];
  const folder = join(folderWith(), 'cache');
  let log: string;

  beforeAll(async () => {
    const places = [folder, `${registry.host}/cache`].flatMap((place) => ['--cache-from', place, '--cache-to', place]);
    ({ log } = await built(folderWith(files), [...args, ...places], { ...registry.env, TOKEN }));
  });

  test('holds no pillar value, and nothing from the first step that read a secret', async () => {
    expect(log).toContain('holds no cache yet');
    expect(log).toContain('nothing from sls_build private on: it read a secret');
    const patterns = [`public-${unique}`, `in-pillar-${unique}`, `derived-${TOKEN.slice(0, 10)}`, `later-${unique}`];
    const script = 'gzip -cdf "$0"/blobs/sha256/* | grep -aoFf "$1" | sort -u';
    const list = join(folderWith({ list: patterns.join('\n') }), 'list');
    expect((await execa('sh', ['-c', script, folder, list])).stdout).toBe(`public-${unique}`);
  });

  test('spares a new machine the base, the runtime and the public steps', async () => {
    const result = await built(folderWith(files), [...args, '--cache-from', `${registry.host}/cache`], {
      ...emptyStore(),
      TOKEN,
    });
    expect(result.cached).toEqual([true, false, false]);
    expect(result.log).not.toMatch(/bootstrap|runtime/);
  });

  test('in a folder gives the same digest elsewhere, and drops what is no longer used', async () => {
    const project = folderWith({ ...files, 'images/app.yaml': files['images/app.yaml'].replace(/}, {.*/, '}]') });
    const here = await built(project, ['app', '--cache-to', './cache'], {});
    const env = emptyStore();
    const there = await built(project, ['app', '--cache-from', './cache'], env);
    expect(there).toMatchObject({ cached: [true], digest: here.digest });
    await bakeOk(project, ['build', 'base', '--cache-to', './cache'], env);
    expect(readdirSync(join(project, 'cache/blobs/sha256'))).toHaveLength(3);
  });

  test('holds no step of a recipe that may keep a key', async () => {
    const recipe = 'from: base\nkeep: [/later]\nsteps: [{sls_build: [later]}]';
    const project = folderWith({ ...files, 'images/app.yaml': recipe });
    await bakeOk(project, ['build', 'app', '--cache-to', './cache']);
    expect(await anyBlobHolds(join(project, 'cache'), `later-${unique}`)).toBe(false);
  });

  // The layers of its Salt runtime were replaced with an empty one before the export, to keep it small.
  test('of bake 0.1 is imported whole', async () => {
    const [released, env] = [join(import.meta.dirname, 'release-0.1/cache'), emptyStore()];
    const base = join(import.meta.dirname, 'release-0.1/project/base');
    const project = folderWith({ 'images/app.yaml': `from: oci:${base}` });
    const { log } = await built(project, ['app', '--cache-from', released, '--platform', 'linux/amd64'], env);
    expect(log).not.toMatch(/building without|no cache yet/);
    const { config, layers } = readJson(released, blobPath(readJson(released, 'index.json').manifests[0].digest));
    expect(layers.map(({ digest }) => existsSync(join(env.BAKE_HOME, blobPath(digest))))).toEqual([true, true]);
    const [{ key }] = readJson(released, blobPath(config.digest)).steps;
    expect(readdirSync(join(env.BAKE_HOME, 'records/steps'))).toEqual([key]);
  });

  test('whose records are not valid is passed over', async () => {
    const project = folderWith({ 'images/app.yaml': 'from: oci:../base' });
    const session = await newSession();
    await publish(session, [await sampleImage(session, [{ a: 'a' }])], { outputs: [`oci:${project}/base`] });
    const index = readJson(folder, 'index.json');
    const manifest = readJson(folder, blobPath(index.manifests[0].digest));
    const records = readJson(folder, blobPath(manifest.config.digest));
    const replace = (descriptor: object, data: object) => {
      const text = JSON.stringify(data);
      writeFiles(join(project, 'cache'), { [blobPath(digestOf(text))]: text });
      Object.assign(descriptor, { digest: digestOf(text), size: text.length });
    };
    records.made[0].key = '../../escaped';
    replace(manifest.config, records);
    replace(index.manifests[0], manifest);
    writeFileSync(join(project, 'cache/index.json'), JSON.stringify(index));
    const env = emptyStore();
    expect((await built(project, ['app', '--cache-from', './cache'], env)).log).toMatch(
      /building without .*made\.0\.key/,
    );
    expect(existsSync(join(env.BAKE_HOME, 'escaped.json'))).toBe(false);
    expect((await bake(project, ['build', 'app', '--cache-to', 'cache/dir'], env)).exitCode).toBe(2);
  });
});

test('a push that is killed at any request leaves no tag on a partial image, and the next one finishes', async () => {
  const [session, project] = [await newSession(), folderWith({ 'images/app.yaml': 'from: oci:../base' })];
  await publish(session, [await sampleImage(session, [{ a: randomBytes(1 << 20) }])], {
    outputs: [`oci:${project}/base`],
  });
  let [running, countdown] = [undefined as ReturnType<typeof bake> | undefined, 0];
  // The request is still passed on, so the registry may get all of it.
  const proxy = await faultyProxy(
    registry.port,
    ({ method }) => void (method === 'PUT' && --countdown === 0 && running!.kill('SIGKILL')),
  );
  const env = { BAKE_HOME: folderWith(), DOCKER_AUTH_CONFIG: loginTo(proxy.host) };
  const copy = (name: string) =>
    execa(
      'skopeo',
      ['copy', ...registry.skopeoFlags('src-'), `docker://${registry.host}/${name}`, `dir:${folderWith()}`],
      { reject: false },
    );
  const tagged: boolean[] = [];
  for (const at of [1, 2, 3, 5]) {
    const args = ['build', '--push', '-t', `${proxy.host}/killed${at}`, '-o', `oci:out${at}`];
    countdown = at;
    expect((await (running = bake(project, args, env))).signal).toBe('SIGKILL');
    expect(existsSync(join(project, `out${at}`))).toBe(false);
    const { failed, stderr } = await copy(`killed${at}`);
    if (failed) expect(stderr).toContain('manifest unknown');
    tagged.push(!failed);
    await bakeOk(project, args, env);
    expect((await copy(`killed${at}`)).failed).toBe(false);
  }
  expect([tagged[0], tagged.at(-1)]).toEqual([false, true]);
  expect(readdirSync(project).filter((name) => name.startsWith('.'))).toEqual([]);

  const wrong = { ...env, DOCKER_AUTH_CONFIG: loginTo(proxy.host, 'wrong') };
  expect((await bake(project, ['build', '--push', '-t', `${proxy.host}/denied`], wrong)).exitCode).toBe(3);
});
