import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { publish } from '../../../src/publish/publish.ts';
import { bake, bakeOk, folderWith, writeFiles } from '../../support/bake.ts';
import { buildLayout, unpack } from '../../support/image.ts';
import { privateStore } from '../../support/project.ts';
import { startRegistry } from '../../support/registry.ts';
import { newSession, sampleImage } from '../../support/sample-image.ts';
import { listen } from './servers.ts';

const SAME_COMMITS = {
  GIT_CONFIG_GLOBAL: '/dev/null',
  ...{ GIT_AUTHOR_NAME: 't', GIT_AUTHOR_EMAIL: 't@t.test', GIT_AUTHOR_DATE: '1700000000 +0000' },
  ...{ GIT_COMMITTER_NAME: 't', GIT_COMMITTER_EMAIL: 't@t.test', GIT_COMMITTER_DATE: '1700000000 +0000' },
};

const emptyStore = () => ({ BAKE_HOME: folderWith() });

async function commit(repository: string, files: Record<string, string> = {}) {
  writeFiles(repository, files);
  const git = (...args: string[]) => execa('git', args, { cwd: repository, env: SAME_COMMITS });
  for (const args of [['init'], ['add', '.'], ['commit', '--allow-empty', '-m', 'change']]) await git(...args);
  return (await git('rev-parse', 'HEAD')).stdout;
}

test('--locked passes on what was locked, and names the base, formula or package that drifted', async () => {
  const [session, formula, env] = [await newSession(), folderWith({ 'f.sls': '' }), emptyStore()];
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
  const [first, digest] = [await commit(formula), await writeBase('1')];
  expect(await locked()).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('Run `bake lock`') });

  await bakeOk(project, ['lock'], env);
  const text = readFileSync(join(project, 'bake.lock'), 'utf8');
  expect(Object.values(JSON.parse(text).recipes.app)).toMatchObject([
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
  const [second, moved] = [await commit(formula), await writeBase('2')];
  const { stderr } = await locked('--refresh');
  expect(stderr).toContain(`base local: locked ${digest}, found ${moved}`);
  expect(stderr).toContain(`formula app/f: locked ${first}, found ${second}`);
  expect(existsSync(join(project, 'out'))).toBe(false);
  await bakeOk(project, ['lock', '--refresh'], env);
  expect((await locked()).exitCode).toBe(0);
});

test('--locked pulls the locked base after its tag has moved, and needs no registry where the store has it', async () => {
  const [session, registry] = [await newSession(), await startRegistry()];
  onTestFinished(() => registry.stop());
  const tags = [`${registry.host}/base:1`];
  const moveTag = async (text: string) =>
    publish(session, [await sampleImage(session, [{ text }])], { tags, push: true, attest: false });
  const project = folderWith({ 'images/parent.yaml': `from: ${tags[0]}`, 'images/app.yaml': 'from: parent' });
  const built = async (env: Record<string, string>, ...args: string[]) =>
    (await bakeOk(project, ['build', 'app', 'parent', ...args], env)).stdout;
  const [locker, runner] = [emptyStore(), emptyStore()];
  await moveTag('old');
  await bakeOk(project, ['lock'], locker);
  const old = await built(locker);

  await moveTag('new');
  const current = await built(runner);
  expect(current).not.toBe(old);
  expect(await built(runner, '--locked')).toBe(old);
  expect(
    JSON.parse((await bakeOk(project, ['images', '--json'], runner)).stdout).map(
      ({ name, manifest }) => `${name} ${manifest.digest}`,
    ),
  ).toEqual(old.split('\n'));
  expect(await built(runner)).toBe(current);
  expect((await bake(project, ['build', '--locked', '--refresh'], runner)).stderr).toContain(`base ${tags[0]}: locked`);

  await registry.stop();
  expect([await built(locker, '--locked'), await built(runner, '--locked')]).toEqual([old, old]);
});

/** An index for pip. `saltext-tell` needs `told`, whose version a state can see. */
async function wheelIndex() {
  const folder = folderWith();
  const script = `import sys, zipfile
file, name, version, more = sys.argv[1:]
with zipfile.ZipFile(file, "w") as wheel:
    info = f"{name}-{version}.dist-info"
    wheel.writestr(f"{name}.py", f"print({version!r})")
    wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\\nName: {name}\\nVersion: {version}\\n{more}")
    wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
    wheel.writestr(f"{info}/RECORD", "")`;
  const pages: Record<string, string> = {};
  async function release(name: string, version: string, more = '') {
    const [file, page] = [`${name}-${version}-py3-none-any.whl`, `${name.replace('_', '-')}/index.html`];
    await execa('python3', ['-c', script, join(folder, file), name, version, more]);
    pages[page] = `${pages[page] ?? ''}<a href="/${file}">${file}</a>`;
    writeFiles(folder, pages);
  }
  await release('saltext_tell', '1.0', 'Requires-Dist: told\n');
  const { host } = await listen(({ url }, outgoing) => {
    const file = join(folder, url!.replace(/\/$/, '/index.html'));
    if (existsSync(file)) outgoing.writeHead(200, { 'content-type': 'text/html' }).end(readFileSync(file));
    else outgoing.writeHead(404).end();
  });
  return { release, env: { PIP_INDEX_URL: `http://${host}/`, PIP_TRUSTED_HOST: '127.0.0.1' } };
}

test('--locked uses the locked commit and extension wheels, until the recipe asks for others', async () => {
  const [formula, index] = [folderWith(), await wheelIndex()];
  const stateOf = (text: string) => ({
    'f.sls': `seen: {cmd.run: [{name: 'echo ${text} $(/.bake/runtime/bin/python -I -m told) >/seen'}]}`,
  });
  const recipe = (rev: string, extension: string) => ({
    'images/app.yaml': `from: base
salt: {extensions: ["${extension}"]}
formulas: {f: {git: "file://${formula}", rev: "${rev}"}}
steps: [{sls_build: [f]}]`,
  });
  const project = folderWith(recipe('HEAD', 'saltext-tell'));
  const env = { BAKE_HOME: await privateStore(), ...index.env };
  await Promise.all([commit(formula, stateOf('old')), index.release('told', '1.0')]);
  await bakeOk(project, ['lock'], env);
  const text = readFileSync(join(project, 'bake.lock'), 'utf8');
  expect(Object.values(JSON.parse(text).recipes.app)).toMatchObject([
    { extensions: { 'app/saltext-tell': '1.0', 'app/told': '1.0' } },
  ]);

  const [moved] = await Promise.all([commit(formula, stateOf('new')), index.release('told', '2.0')]);
  const runner = { ...env, BAKE_HOME: await privateStore() };
  const { layout } = await buildLayout(project, 'app', ['--locked'], runner);
  expect(readFileSync(join(await unpack(layout), 'seen'), 'utf8')).toBe('old 1.0\n');

  const drift = async (files: Record<string, string>) => {
    writeFiles(project, files);
    const { exitCode, stderr } = await bake(project, ['build', '--locked'], runner);
    return `${exitCode} ${stderr}`;
  };
  expect(await drift(recipe(moved, 'saltext-tell'))).toMatch(
    new RegExp(`^1 .*formula app/f: locked \\w+, found ${moved}`, 's'),
  );
  expect(await drift(recipe('HEAD', 'saltext-tell>=1'))).toMatch(/^1 .*extension app\/told: locked 1.0, found 2.0/s);
  expect(await drift({ 'bake.lock': text.replace('"app/told": "1.0"', '"app/told": "1 --pre"') })).toMatch(
    /^2 .*told/s,
  );
});

// release-0.1/ holds what bake 0.1.0 wrote. Never write it again.
test('a lock of bake 0.1 still passes, and still names what drifted', async () => {
  const [project, env] = [folderWith(), emptyStore()];
  cpSync(join(import.meta.dirname, 'release-0.1/project'), project, { recursive: true });
  const locked = (...args: string[]) => bake(project, ['build', '--locked', '--platform', 'linux/amd64', ...args], env);
  await commit(join(project, 'formula'), { 'f.sls': '' });
  expect(await locked()).toMatchObject({ exitCode: 0 });
  const moved = await commit(join(project, 'formula'));
  expect(await locked('--refresh')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(`found ${moved}`) });
});
