import { existsSync, lstatSync, readFileSync, readdirSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { sharedHome } from '../../support/bake.ts';
import { anyBlobHolds, layerFiles, layerPaths } from '../../support/image.ts';
import { describeTree, projectWith } from '../../support/project.ts';

const LONG = `${'n'.repeat(200)}/${'m'.repeat(200)}`;

test('unusual files come back from umoci, the same whether the install was cached or not', async () => {
  const project = projectWith('from: base\nsteps: [{sls_build: [app]}, {sls_build: [later]}]', {
    'states/app.sls': `
tools: {pkg.installed: [{pkgs: [acl, libcap2-bin, libicu72]}]}
salt://odd.sh: cmd.script
/var/log/managed.log: {file.managed: [{contents: kept}]}
`,
    'states/later.sls': 'getcap /srv/capable > /srv/seen; ls /var/lib/apt/lists /tmp >> /srv/seen: cmd.run',
    'states/odd.sh': `#!/bin/bash
set -e
cd /srv
cp /bin/true capable; setcap cap_net_raw+ep capable
touch shared sealed setuid far; setfacl -m u:4242:r shared; chmod 0 sealed; chmod 4755 setuid; chown 3000000:3000001 far
mkdir ${LONG.split('/')[0]}; echo long > ${LONG}; echo latin > $'caf\\xe9'
echo twin > one; ln one two
rm /etc/issue /usr/bin/getfacl; rm -r /usr/share/base-files; ln -s /srv /usr/share/base-files
echo litter | tee /tmp/litter /run/litter.pid /var/log/litter.log
`,
  });
  const cold = await project.image(['--no-cache']);
  const at = (path: string) => join(cold.root, path);
  expect((await execa('getcap', [at('srv/capable')])).stdout).toContain('cap_net_raw=ep');
  expect((await execa('getfacl', ['-n', at('srv/shared')])).stdout).toContain('user:4242:r--');
  expect(['sealed', 'setuid'].map((name) => lstatSync(at(`srv/${name}`)).mode & 0o7777)).toEqual([0, 0o4755]);
  expect(lstatSync(at('srv/far'))).toMatchObject({ uid: 3000000, gid: 3000001 });
  expect(cold.read(`srv/${LONG}`)).toBe('long\n');
  expect(readFileSync(Buffer.from(at('srv/café'), 'latin1'), 'utf8')).toBe('latin\n');
  expect(lstatSync(at('srv/one')).ino).toBe(lstatSync(at('srv/two')).ino);
  expect(existsSync(at('etc/issue'))).toBe(false);
  expect(readlinkSync(at('usr/share/base-files'))).toBe('/srv');
  expect(cold.read('var/log/managed.log')).toBe('kept\n');
  expect(cold.read('srv/seen')).toMatch(/cap_net_raw=ep/);
  expect(cold.read('srv/seen')).not.toMatch(/litter|Release/);
  const leftovers = /litter|bin\/(\.wh\.)?getfacl|\.deb$|InRelease|pkgcache|log\/dpkg\.log|run\/systemd/;
  const layers = await layerFiles(cold.layout);
  const ownPaths = (await layerPaths(cold.layout)).slice(
    (await execa('tar', ['-tf', layers[0]])).stdout.split('\n').length,
  );
  expect(ownPaths.filter((path) => leftovers.test(path))).toEqual([]);

  project.write({ 'states/odd.sh': `${readFileSync(join(project.folder, 'states/odd.sh'), 'utf8')}# edited\n` });
  const cached = await project.image();
  expect(cached.log).toMatch(/salt:\/\/odd.sh changed[^]*cached +apt-get install/);
  expect(await describeTree(cached.root)).toEqual(await describeTree(cold.root));
  // The install has a layer of its own, which the rebuild did not make again.
  const names = (files: string[]) => files.map((file) => file.split('/').at(-1));
  expect(layers).toHaveLength(4);
  expect(names(await layerFiles(cached.layout))[1]).toBe(names(layers)[1]);
});

test('pillar and secrets reach no blob, log or record, and a leaked secret fails the build unless it is kept', async () => {
  const unique = projectWith('').name;
  const [secret, password, unused] = [`s3cr"et'é-${unique}`, `hunter2-${unique}`, `unused-${unique}`];
  const recipe = `from: base\npillar: {db: {password: ${password}}, note: ${unused}}\nsteps: [{sls_build: [app]}]\n`;
  const uses = (command: string) => ({
    'states/app.sls': `
{% set unused = pillar.note %}
"use {{ pillar.db.password }}":
  cmd.run:
    - name: ${JSON.stringify(command)}
    - env: {TOKEN: {{ pillar.api.token | tojson }}, PASSWORD: {{ pillar.db.password }} }
`,
  });
  const project = projectWith(recipe, uses('echo "$TOKEN" | wc -c > /srv/length'));
  const withSecret = [['--secret', 'api:token=env:TOKEN'], { TOKEN: secret }] as const;

  const { layout, log } = await project.image([...withSecret[0]], withSecret[1]);
  for (const value of [secret, password, unused]) {
    expect(await anyBlobHolds(layout, value)).toBe(false);
    expect(log).not.toContain(value);
    expect((await execa('grep', ['-rlF', value, join(sharedHome, 'records')], { reject: false })).stdout).toBe('');
  }

  project.write(uses('echo "$TOKEN $PASSWORD" >&2; exit 1'));
  const failed = await project.attempt([...withSecret[0]], withSecret[1]);
  expect(failed.stderr).toContain('stderr: *** ***');
  expect(failed.stderr).not.toMatch(/s3cr|hunter2/);

  project.write(uses('echo "$TOKEN" > /etc/app.conf'));
  const leaked = await project.attempt([...withSecret[0]], withSecret[1]);
  expect(leaked.exitCode).toBe(1);
  expect(leaked.stderr).toContain('secret api:token would be in the image, in /etc/app.conf');

  project.setRecipe(`${recipe}keep: [/etc/app.conf]`);
  expect((await project.image([...withSecret[0]], withSecret[1])).read('etc/app.conf')).toBe(`${secret}\n`);
});

test('a cached layer is searched for a secret that is given later', async () => {
  const project = projectWith('from: base\nsteps: [{sls_build: [app]}]', {
    'states/app.sls': '/srv/key: {file.managed: [{contents: open-sesame}]}',
  });
  expect(readdirSync(join((await project.image()).root, 'srv'))).toEqual(['key']);
  const { exitCode, stderr } = await project.attempt(['--secret', 'door=env:DOOR'], { DOOR: 'open-sesame' });
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining('in /srv/key')]);
});
