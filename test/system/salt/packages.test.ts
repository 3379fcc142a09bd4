// The `pkg` engine and formula environments, against an apt repository and a git repository on loopback.
import { once } from 'node:events';
import { chmodSync, createReadStream, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { bake, folderWith } from '../../support/bake.ts';
import { buildLayout, unpack } from '../../support/image.ts';
import { repositoryWith } from './support.ts';

const served = folderWith();
const server = createServer((request, response) => {
  createReadStream(join(served, new URL(request.url ?? '', 'http://localhost').pathname))
    .on('error', () => response.writeHead(404).end())
    .pipe(response);
});
let url: string;

async function addPackage(name: string, version: string, files: Record<string, string>, depends = 'dash') {
  const control = { Package: name, Version: version, Architecture: 'all', Depends: depends, Description: 'A stand-in' };
  const lines = Object.entries(control).map(([key, value]) => `${key}: ${value}\n`);
  const root = folderWith({ 'DEBIAN/control': lines.join(''), ...files });
  for (const path of ['.', ...Object.keys(files)]) chmodSync(join(root, path), 0o755);
  await execa('dpkg-deb', ['--build', root, served]);
}

/** Packages shaped like Salt's own: a daemon needs exactly its salt-common, and is started when it is installed. */
async function addSalt(version: string, reported = version) {
  const program = (name: string) => ({ [`usr/bin/${name}`]: `#!/bin/sh\necho "${name} ${reported} (Stand-in)"\n` });
  await addPackage('salt-common', version, program('salt-call'));
  for (const daemon of ['salt-master', 'salt-minion']) {
    const files = {
      ...program(daemon),
      [`usr/lib/systemd/system/${daemon}.service`]: '[Service]\nType=oneshot\nExecStartPre=/bin/touch /started\n',
      'DEBIAN/postinst': `#!/bin/sh\nsystemctl start ${daemon}\n`,
    };
    await addPackage(daemon, version, files, `salt-common (= ${version})`);
  }
}

beforeAll(async () => {
  await addSalt('3006.9');
  await addSalt('3007.1', '3007.0');
  await addSalt('3008.2');
  await addPackage('salt-formula-packaged', '1', { 'usr/share/salt-formulas/env/packaged/init.sls': 'packaged' });
  const { stdout } = await execa('dpkg-scanpackages', ['--multiversion', '.'], { cwd: served });
  writeFileSync(join(served, 'Packages'), `${stdout}\n`);
  await execa('cp', [
    '-r',
    join(await repositoryWith({ 'cloned/init.sls': 'cloned' }), '.git'),
    `${served}/cloned.git`,
  ]);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
});
afterAll(() => void server.close());

function projectWith(version: string, master: object = {}, builder = '3008') {
  const source = { engine: 'pkg', version, repository: `deb [trusted=yes] ${url} ./` };
  const pillar = { salt: { source, master, minion: { master: 'cfg01' } } };
  const recipe = { from: 'base', salt: { version: builder }, pillar, steps: [{ sls_build: ['salt'] }] };
  return folderWith({ 'images/site.yaml': JSON.stringify(recipe), 'states/formulas/copied/init.sls': 'copied' });
}

test('both roles get the series that is asked for, and formulas come from a package, git and a folder', async () => {
  const formula = {
    packaged: { source: 'pkg' },
    cloned: { source: 'git', address: `${url}/cloned.git`, revision: 'master' },
    copied: { source: 'folder', address: 'salt://formulas' },
  };
  const project = projectWith('3006', { base_environment: 'prd', environment: { prd: { formula } } });
  const root = await unpack((await buildLayout(project, 'site', ['--network', 'host'])).layout);

  const query = ['--admindir', join(root, 'var/lib/dpkg'), '-W', 'salt-common', 'salt-master', 'salt-minion'];
  expect((await execa('dpkg-query', query)).stdout.match(/\t.*/g)).toEqual(Array(3).fill('\t3006.9'));
  expect(['opt/salt', 'started'].filter((path) => existsSync(join(root, path)))).toEqual([]);

  const roots = parse(readFileSync(join(root, 'etc/salt/master.d/master.conf'), 'utf8')).file_roots;
  expect(roots.base).toEqual(['/srv/salt', ...roots.prd]);
  for (const name of Object.keys(formula)) {
    const files = roots.prd.map((folder: string) => join(root, folder, name, 'init.sls')).filter(existsSync);
    expect(files.map((file: string) => readFileSync(file, 'utf8'))).toEqual([name]);
  }
});

test.each([
  ['is not in the repository', '3005.1', '3008', /salt-master-package[^]*3005\.1/],
  ['is not what the package holds', '3007.1', '3006', /salt-master is not version 3007\.1/],
])('the build fails when the version %s', async (_, version, builder, message) => {
  const { exitCode, stderr } = await bake(projectWith(version, {}, builder), ['build', 'site', '--network', 'host']);
  expect(stderr).toMatch(message);
  expect(exitCode).toBe(1);
});
