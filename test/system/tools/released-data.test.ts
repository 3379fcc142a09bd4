// release-0.1/ holds a project, with the store and the layout that bake 0.1.0 wrote from it. Never write it again.
import { cpSync, readFileSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { bakeOk, folderWith, writeFiles } from '../../support/bake.ts';
import { buildLayout, layerFiles, unpack } from '../../support/image.ts';
import { privateStore } from '../../support/project.ts';

const RELEASED = join(import.meta.dirname, 'release-0.1');
const PLAIN = 'sha256:88b8e0949cfa5197f57086f894d783f9a5220644dfd902261a8d834234937be3';
const SALTED = 'sha256:c38f76c36a94592044360855faf8dbcb39022c3c8019d44e9b44f280999b2bd3';
const AMD64 = ['--platform', 'linux/amd64'];

function copyOf(name: string, target = folderWith()) {
  cpSync(join(RELEASED, name), target, { recursive: true });
  return target;
}

const blob = (folder: string, digest: string) => join(folder, 'blobs', ...digest.split(':'));
const listed = async (env: Record<string, string>) =>
  JSON.parse((await bakeOk(folderWith(), ['images', '--json'], env)).stdout);

test("the release's images are listed, and stay whole when the cache is emptied", async () => {
  const env = { BAKE_HOME: copyOf('store') };
  const before = await listed(env);
  expect(before).toMatchObject([
    { name: 'plain', manifest: { digest: PLAIN } },
    { name: 'salted', manifest: { digest: SALTED } },
  ]);
  await bakeOk(folderWith(), ['prune'], env);
  expect(await listed(env)).toEqual(before);

  // A store's blobs are laid out as a layout's, so skopeo can verify them where they lie.
  const manifests = before.map(({ name, manifest }) => ({
    ...manifest,
    annotations: { 'org.opencontainers.image.ref.name': name },
  }));
  writeFiles(env.BAKE_HOME, {
    'oci-layout': '{"imageLayoutVersion": "1.0.0"}',
    'index.json': JSON.stringify({ schemaVersion: 2, manifests }),
  });
  for (const { name } of before) {
    await execa('skopeo', ['--insecure-policy', 'copy', `oci:${env.BAKE_HOME}:${name}`, `dir:${folderWith()}`]);
  }

  await bakeOk(folderWith(), ['prune', '--images'], env);
  expect(await listed(env)).toEqual([]);
  expect(readdirSync(join(env.BAKE_HOME, 'blobs', 'sha256'))).toEqual([]);
});

test('a base that the release pulled is inspected and exported from its store', async () => {
  const [project, env] = [copyOf('project'), { BAKE_HOME: copyOf('store') }];
  const [{ layers }] = await listed(env);
  rmSync(blob(join(project, 'base'), layers[0].digest));
  const inspection = JSON.parse((await bakeOk(project, ['inspect', 'plain', '--json', ...AMD64], env)).stdout);
  expect(inspection).toMatchObject({ config: { Cmd: ['/hello'] }, layers: [{ digest: layers[0].digest }] });
  const root = await unpack((await buildLayout(project, 'plain', AMD64, env)).layout);
  expect(readFileSync(join(root, 'etc/group'), 'utf8')).toBe('root:x:0:\n');
});

test("steps run in the release's store, and on the layout that it wrote", async () => {
  const [project, env] = [copyOf('project'), { BAKE_HOME: copyOf('store', await privateStore()) }];
  writeFiles(project, {
    'images/child.yaml': `from: oci:${copyOf('layout')}:salted\nsteps: [{sls_build: [more]}]`,
    'states/more.sls': '/etc/more: {file.copy: [{source: /etc/greeting}]}',
  });
  const child = await buildLayout(project, 'child', AMD64, env);
  expect(readFileSync(join(await unpack(child.layout), 'etc/more'), 'utf8')).toBe('hello\n');
  expect(await layerFiles(child.layout)).toHaveLength(3);
  const again = await buildLayout(project, 'salted', AMD64, env);
  expect(readFileSync(join(await unpack(again.layout), 'etc/greeting'), 'utf8')).toBe('hello\n');
});
