// An edit to a file that a state writes reruns only the later steps and package commands that look at that file.
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { guestRoot } from '../../../src/package.ts';
import { folderWith } from '../../support/bake.ts';
import { describeTree, projectWith } from '../../support/project.ts';

const CONF = '/srv/données/app.conf';
const WRITES_CONF = `${CONF}: {file.managed: [{contents_pillar: value}, {makedirs: true}]}\n`;
const withValue = (value: string) => ['--pillar', JSON.stringify({ value })];
const rendered = (expression: string) => `/seen: {file.managed: [{contents: "{{ ${expression} }}"}]}`;
const ran = (command: string, more = '') => `look: {cmd.run: [{name: "${command}"}${more}]}`;

const LATER_STEPS = {
  'another file': ['nothing', '/seen: {file.managed: [{contents: x}]}\nsomeone: user.present'],
  'a command that lists names': ['nothing', ran('ls -d /srv; stat /etc; echo /srv/*/* > /seen')],
  'a size in a template': ['size', rendered(`salt['file.stats']('/link').size`)],
  'a size in a command': ['size', ran(`find ${CONF} -printf %s > /seen`)],
  'a read in a template': ['content', rendered(`salt['file.read']('${CONF}') | trim`)],
  'a read in a parallel state': ['content', ran('cat /link > /seen', ', {parallel: true}')],
  'a new mode': ['content', `${CONF}: {file.managed: [{mode: '0600'}, {replace: false}]}`],
  'a moved folder': ['content', ran('mv /srv/données /seen')],
};

test.each(Object.entries(LATER_STEPS))('a later step with %s', async (_, [dependsOn, states]) => {
  const project = projectWith('from: base\nsteps: [{sls_build: [first]}, {sls_build: [later]}]', {
    'states/first.sls': `${WRITES_CONF}/link: {file.symlink: [{target: ${CONF}}]}`,
    'states/later.sls': states,
  });
  const changed = `${CONF} changed in an earlier step`;
  await project.reasons(withValue('80'));
  expect((await project.reasons(withValue('81')))[1]).toBe(dependsOn === 'content' ? changed : 'cached');
  expect((await project.reasons(withValue('8080')))[1]).toBe(dependsOn === 'nothing' ? 'cached' : changed);
});

test('a name that the kernel has dropped from its cache is not taken for unused', async () => {
  const script = `
import os, subprocess
from bake_guest.hooks.name_cache import NameCache
subprocess.check_call("mount -t overlay -o lowerdir=one:other none root".split())
names = NameCache([b"root/file"])
print(names.is_unused(b"root/file"))
os.stat("root/file")
print(names.is_unused(b"root/file"))
subprocess.check_call("mount -o remount root".split())
print(names.is_unused(b"root/file"), NameCache([b"root/file"]).is_unused(b"root/file"))`;
  const cwd = folderWith({ 'one/file': 'text', 'other/file': 'text', 'root/hidden': '' });
  const { stdout } = await execa('unshare', ['-m', 'python3', '-Bc', script], { cwd, env: { PYTHONPATH: guestRoot } });
  // The last answer shows that the remount did drop the name.
  expect(stdout).toBe('True\nFalse\nFalse True');
});

test('a later step runs again when a file that it never opened changes its mode, or is emptied', async () => {
  const project = projectWith('from: base\nsteps: [{sls_build: [first]}, {sls_build: [later]}]', {
    'states/first.sls': '/srv/tree: {file.recurse: [{source: salt://tree}, {file_mode: keep}]}',
    'states/tree/member': 'one',
    'states/later.sls': 'idle: test.nop',
  });
  await project.reasons();
  chmodSync(join(project.folder, 'states/tree/member'), 0o755);
  expect((await project.reasons())[1]).toBe('the image before it changed');
  project.write({ 'states/tree/member': '' });
  expect((await project.reasons())[1]).toBe('the image before it changed');
});

test.each([
  ['its own step', '[{sls_build: [first, install]}]'],
  ['an earlier step', '[{sls_build: [first]}, {sls_build: [install]}]'],
])('an install runs again only if it looked at a file of %s that has changed', async (_, steps) => {
  const scripts = { blind: 'ls -d /etc', measuring: `perl -le 'print -s "${CONF}"'`, reading: `cat ${CONF}` };
  const project = projectWith(`from: base\nsteps: ${steps}`, {
    'states/first.sls': `/opt/debs: {file.recurse: [{source: salt://debs}]}\n${WRITES_CONF}`,
    'states/debs/README': 'packages',
    'states/install.sls': Object.keys(scripts)
      .map((name) => `apt-get install -y /opt/debs/${name}.deb: cmd.run`)
      .join('\n'),
  });
  for (const [name, script] of Object.entries(scripts)) {
    const tree = folderWith({
      'DEBIAN/control': `Package: ${name}\nVersion: 1\nArchitecture: all\nMaintainer: tests\nDescription: ${project.name}\n`,
      'DEBIAN/postinst': `#!/bin/sh\n${script} > /var/${name}\n`,
    });
    chmodSync(join(tree, 'DEBIAN/postinst'), 0o755);
    await execa('dpkg-deb', ['--build', tree, join(project.folder, `states/debs/${name}.deb`)]);
  }
  const installs = (log: string) => log.match(/cached +apt-get install/g)?.length ?? 0;

  await project.reasons(withValue('80'));
  const sameSize = await project.image(withValue('81'));
  expect([installs(sameSize.log), sameSize.read(CONF), sameSize.read('var/reading')]).toEqual([2, '81\n', '81\n']);
  const longer = await project.image(withValue('8080'));
  expect([installs(longer.log), longer.read('var/measuring')]).toEqual([1, '5\n']);
  const cold = await project.image([...withValue('8080'), '--no-cache']);
  expect(await describeTree(longer.root)).toEqual(await describeTree(cold.root));
});
