import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { bake, bakeOk, folderWith, writeFiles } from '../../support/bake.ts';
import { buildLayout, layerFiles } from '../../support/image.ts';

const project = folderWith();

const EDITS = `
/etc/greeting: {file.managed: [{contents: changed}, {mode: '0600'}]}
/etc/issue: file.absent
"<b>new</b>": {file.managed: [{name: /etc/new}, {contents: x}]}
forget a package:
  cmd.run: [{name: "sed -i '/^Package: hostname$/,/^$/d' /var/lib/dpkg/status"}]
`;

const DAEMON = `
/etc/systemd/system/idle.service:
  file.managed: [{contents: "[Service]\\nExecStart=/bin/sleep 600"}, {makedirs: true}]
idle: service.running
`;

const SERVER = `
from: app
config:
  user: nobody
  workdir: /tmp
  cmd: 'sleep 1; echo "up $MODE" > ready; exec sleep 600'
tests:
  - {name: comes up, run: 'cat ready; id -un', stdout: "up ci\\nnobody"}
  - {name: apart, run: test ! -e ready, start: false}
  - {name: leaves a daemon, run: sleep 600 >/dev/null 2>&1 &}
`;

// One project, from `bake init`, serves nearly every test.
beforeAll(async () => {
  await bakeOk(project, ['init']);
  writeFiles(project, {
    'states/edits.sls': EDITS,
    'states/daemon.sls': DAEMON,
    'images/edited.yaml': 'from: app\nsteps: [{sls_build: [edits]}]\nconfig: {user: nobody}',
    'images/server.yaml': SERVER,
  });
});

describe('bake test', () => {
  test('the example project passes, and a second apply that only starts a service changes nothing', async () => {
    const { stdout } = await bakeOk(project, ['test', 'app', '--reapply', '--set', 'steps.0.sls_build.1=daemon']);
    expect(stdout).toBe('passed  app: greets\npassed  app: a second apply changes nothing');
  });

  test("tests wait for the image's command, and run as its user", async () => {
    const { stdout } = await bakeOk(project, ['test', 'server', '-e', 'MODE=ci']);
    expect(stdout).toBe('passed  server: comes up\npassed  server: apart\npassed  server: leaves a daemon');
  });

  test('a failed test and a state that always changes exit 1, with JUnit', async () => {
    const tests = 'tests=[{name: wrong, run: echo hello, stdout: bye}, {name: right, run: "true"}]';
    const args = ['test', 'edited', '--set', tests, '--set', 'config.cmd=[]', '--reapply', '--junit', 'out/junit.xml'];
    const { exitCode, stderr } = await bake(project, args);
    expect(stderr).toContain('2 of 3 tests failed\nedited: wrong: its output lacks "bye"\n  stdout: hello');
    expect(stderr).toContain('changed: forget a package (cmd.run in edits)');
    expect(exitCode).toBe(1);
    expect(readFileSync(join(project, 'out/junit.xml'), 'utf8')).toContain('<testsuites tests="3" failures="2"');
  });

  test('a command that crashes is the first failure, and a secret in its output is masked', async () => {
    const crash = ['--set', 'steps=[]', '--set', 'config.cmd=echo "no $WORD" >&2; exit 9', '-e', 'WORD'];
    const args = ['test', 'app', ...crash, '--secret', 'word=env:WORD'];
    const { exitCode, stderr } = await bake(project, args, { WORD: 'open-sesame' });
    expect(stderr).toContain("app: the image's command: exited with status 9\n  stderr: no ***\n");
    expect(exitCode).toBe(1);
  });

  test('a build that fails replaces an earlier JUnit report', async () => {
    writeFiles(project, { 'stale.xml': '<testsuites tests="1" failures="0"/>' });
    const args = ['test', 'app', '--set', 'steps.0.sls_build=[missing]', '--junit', 'stale.xml'];
    expect((await bake(project, args)).exitCode).toBe(1);
    expect(readFileSync(join(project, 'stale.xml'), 'utf8')).toMatch(/failures="1"[^]*No matching sls found/);
  });

  test('the shipped base and Salt images pass their own tests', async () => {
    const { stdout } = await bakeOk(folderWith(), ['test', 'base', 'salt-common', 'salt-master', 'salt-minion']);
    expect(stdout.match(/^passed/gm)).toHaveLength(8);
  });

  test('no test at all is no success', async () => {
    expect(await bake(project, ['test', 'edited'])).toMatchObject({ exitCode: 2, stdout: '' });
  });
});

test('a recipe made from a kitchen.yml builds, with its pillar, grains and dependency', async () => {
  const formula = folderWith({
    'kitchen.yml': `
provisioner: {formula: web, grains: {tier: front}, dependencies: [{name: helper, path: test}]}
suites:
  - name: default
    provisioner:
      state_top: {base: {'*': [helper, web]}}
      pillars: {top.sls: {base: {'*': [web]}}}
      pillars_from_files: {web.sls: pillar.example}`,
    'pillar.example': 'port: {{ 8000 + 80 }}',
    'test/helper.sls': '/srv/web: file.directory',
    'web/init.sls': '/srv/web/conf: {file.managed: [{contents: "{{ grains.tier }} {{ pillar.port }}"}]}',
  });
  await bakeOk(formula, ['init']);
  expect((await bakeOk(formula, ['run', 'web', '--', 'cat', '/srv/web/conf'])).stdout).toBe('front 8080');
});

test('inspect gives the layers that skopeo sees, and their states', async () => {
  const files = await layerFiles((await buildLayout(project, 'edited')).layout);
  const { layers } = JSON.parse((await bakeOk(project, ['inspect', 'edited', '--json'])).stdout);
  expect(layers.map(({ digest, size }) => [digest.slice(7), size])).toEqual(
    files.map((file) => [file.slice(-64), readFileSync(file).length]),
  );
  const ids = layers.at(-1).states.map(({ id }) => id);
  expect(ids).toEqual(['/etc/greeting', '/etc/issue', '<b>new</b>', 'forget a package']);
  const { stdout } = await bakeOk(project, ['inspect', 'app']);
  expect(stdout).toMatch(/ sls_build app\n.* \/etc\/greeting \(file.managed in app\)/);
});

test('diff compares a layout with a recipe', async () => {
  const before = `oci:${(await buildLayout(project, 'app')).layout}:latest`;
  const { stdout, exitCode } = await bake(project, ['diff', before, 'edited', '--exit-code']);
  expect(stdout).toContain(`Files (4)
  ~ /etc/greeting (content, mode 644 -> 600)
  - /etc/issue
  + /etc/new
  ~ /var/lib/dpkg/status (content)`);
  expect(stdout).toMatch(/Packages \(1\)\n {2}- deb hostname \d[^]*\+ User "nobody"/);
  expect(exitCode).toBe(1);
  expect((await bakeOk(project, ['diff', before, 'app', '--exit-code'])).stdout).toBe('No differences.');
});

test('--report writes a page for a build, and for a failed one', async () => {
  const page = () => readFileSync(join(project, 'report.html'), 'utf8');
  await bakeOk(project, ['build', 'edited', '--no-cache', '--report', 'report.html']);
  expect(page()).toMatch(/<h1>Built edited[^]*app: sls_build app.*cached[^]*&#60;b&#62;new[^]*Layers of edited/);
  expect(page()).not.toMatch(/<b>new|<script|src=|href=/);
  expect((await bake(project, ['build', 'missing', '--report', 'report.html'])).exitCode).toBe(2);
  expect(page()).toMatch(/<h1>Build failed[^]*there is no recipe/);
});

test('doctor starts a container, and names what is missing', async () => {
  const noDaemon = { DOCKER_HOST: `unix://${project}/none.sock` };
  const broken = folderWith({ 'images/a.yaml': 'form: base' });
  const { stdout } = await bakeOk(broken, ['doctor'], noDaemon);
  expect(stdout).toMatch(/^ok +native engine: started a container\nwarning +Docker or Podman: /);
  expect(stdout).toContain('warning  recipe a: images/a.yaml:1:1: ');
  const bare = await bake(project, ['doctor'], { ...noDaemon, PATH: '/nonexistent' });
  expect(bare.stdout).toMatch(/^error +native engine: .*\n.*apt-get install/);
  expect(bare.exitCode).toBe(3);
});

test.each([
  [['inspect', './app.tar'], 'Write oci:./app.tar or oci-archive:./app.tar.'],
  [['run', 'app', '-w', 'srv'], '-w "srv" is not an absolute path'],
])('bake %j is wrong usage', async (args, message) => {
  expect(await bake(project, args)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(message) });
});
