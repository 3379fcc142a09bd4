// What a CI job does with the command: share a cache, hold to a lock, and survive being killed.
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

test('--locked passes on what was locked, and names the base, formula or package that drifted', async () => {
  const [session, formula, env] = [await newSession(), folderWith({ 'f.sls': '' }), emptyStore()];
  const commit = async () => {
    const git = (...args: string[]) =>
      execa('git', ['-c', 'user.name=t', '-c', 'user.email=t@t.test', ...args], { cwd: formula });
    for (const args of [['init'], ['add', '.'], ['commit', '--allow-empty', '-m', 'change']]) await git(...args);
    return (await git('rev-parse', 'HEAD')).stdout;
  };
  const project = folderWith({ 'images/app.yaml': `from: oci:../base\nformulas: {f: {git: "file://${formula}"}}` });
  const writeBase = async (version: string) => {
    const layer = {
      'var/lib/dpkg/status': `Package: a\nVersion: ${version}\n`,
      'b.dist-info/METADATA': 'Name: b\nVersion: 2\n',
    };
    const base = await sampleImage(session, [layer]);
    await publish(session, [base], { outputs: [`oci:${project}/base`] });
    return base.manifest.digest;
  };
  const locked = (...args: string[]) => bake(project, ['build', '--locked', '-o', 'oci:out', ...args], env);
  const [first, digest] = [await commit(), await writeBase('1')];
  expect(await locked()).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('Run `bake lock`') });

  await bakeOk(project, ['lock'], env);
  const text = readFileSync(join(project, 'bake.lock'), 'utf8');
  expect(Object.values(JSON.parse(text).recipes.app)).toEqual([
    { base: { local: digest }, formulas: { 'app/f': first }, packages: { 'deb/a': '1', 'pypi/b': '2' } },
  ]);
  writeFiles(project, { 'bake.lock': text.replace('"pypi/b": "2"', '"pypi/b": "1.9"') });
  expect(await locked()).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('package pypi/b: locked 1.9, found 2'),
  });
  writeFiles(project, { 'bake.lock': text.replace('"format": 1', '"format": 2') });
  expect(await locked()).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('Upgrade bake') });

  writeFiles(project, { 'bake.lock': text });
  const [second, moved] = [await commit(), await writeBase('2')];
  const { stderr } = await locked('--refresh');
  expect(stderr).toContain(`base local: locked ${digest}, found ${moved}`);
  expect(stderr).toContain(`formula app/f: locked ${first}, found ${second}`);
  expect(existsSync(join(project, 'out'))).toBe(false);
  await bakeOk(project, ['lock', '--refresh'], env);
  expect((await locked()).exitCode).toBe(0);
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
