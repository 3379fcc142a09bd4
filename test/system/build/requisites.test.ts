import { describe, expect, test } from 'vitest';
import { projectWith } from '../../support/project.ts';

const log = (id: string, ...more: string[]) =>
  `${id}: {cmd.run: [{name: "echo ${id} $SHARED >> {{ dir }}/log"}, ${more.join(', ')}]}`;

const STATES = `{% set dir = pillar.dir %}
{{ dir }}: {file.directory: [{order: 1}]}
${log('requires-later', '{require: [later]}')}
${log('require-any', '{require_any: [steady, later]}')}
${log('before-change', '{prereq: [{file: changing}]}')}
${log('before-nothing', '{prereq: [{test: steady}]}')}
changing: {file.managed: [{name: "{{ dir }}/conf"}, {contents: "port 1"}, {watch_in: [{cmd: watched-in}]}, {listen_in: [{cmd: listened-in}]}]}
steady: {test.succeed_without_changes: [{onchanges_in: [{cmd: unchanged-in}]}]}
tool: {pkg.installed: [{name: tree}]}
${log('later', '{require_in: [{cmd: required-in}]}')}
${log('required-in')}
${log('changed', '{onchanges: [changing]}')}
${log('after-package', '{onchanges: [{pkg: tool}]}')}
${log('unchanged', '{onchanges: [steady]}')}
${log('unchanged-in')}
${log('changed-any', '{onchanges_any: [steady, changing]}')}
${log('watched', '{watch: [changing]}').replace('cmd.run', 'cmd.wait')}
${log('watched-any', '{watch_any: [steady, changing]}').replace('cmd.run', 'cmd.wait')}
${log('watched-in').replace('cmd.run', 'cmd.wait')}
${log('listened', '{listen: [{file: changing}]}').replace('cmd.run', 'cmd.wait')}
${log('listened-in').replace('cmd.run', 'cmd.wait')}
model: {file.managed: [{name: "{{ dir }}/model"}, {contents: used}]}
copy: {file.managed: [{name: "{{ dir }}/copy"}, {use: [{file: model}]}]}
SHARED: {environ.setenv: [{value: from-environ}]}
${log('unless', '{unless: "true"}')}
${log('creates', '{creates: "{{ dir }}/conf"}')}
piece: {file.accumulated: [{filename: "{{ dir }}/conf"}, {text: gathered}, {require_in: [{file: block}]}]}
block: {file.blockreplace: [{name: "{{ dir }}/conf"}, {append_if_not_found: true}]}
${log('last', '{order: last}')}
`;

const RESCUES = `{% set dir = pillar.dir %}
{{ dir }}: file.directory
failing: test.fail_without_changes
steady: test.succeed_without_changes
${log('rescue', '{onfail: [{test: failing}]}')}
${log('rescue-any', '{onfail_any: [{test: failing}, {test: steady}]}')}
${log('no-rescue', '{onfail_all: [{test: failing}, {test: steady}]}')}
${log('blocked', '{require: [{test: failing}]}')}
report: {cmd.run: [{name: "echo ran: $(cat {{ dir }}/log); false"}]}
`;

// The runtime's own Salt, started as its script starts it, with none of bake's hooks.
const plain = (sls: string) => `
plain:
  cmd.run:
    - name: >
        /.bake/runtime/bin/python -I -c 'import ctypes.util; ctypes.util.find_library = lambda _: "/.bake/runtime/lib/libcrypto.so.3";
        import salt.scripts; salt.scripts.salt_call()' --local --id plain --file-root {{ opts.file_roots.base[0] }} -l quiet
        state.sls ${sls} pillar='{"dir": "/srv/result", "systemd.scope": false}' concurrent=True
`;

describe.each(['3008', '3006'])('Salt %s', (version) => {
  const recipe = (sls: string) =>
    `from: base\nsalt: {version: "${version}"}\npillar: {dir: /srv/result}\nsteps: [{sls_build: [${sls}]}]`;

  test('gives what plain salt-call gives for every kind of requisite, cold and with the install cached', async () => {
    const files = { 'states/app.sls': STATES, 'states/plain.sls': plain('app') };
    const resultOf = ({ read }) => ['log', 'conf', 'copy'].map((name) => read(`srv/result/${name}`));
    const expected = resultOf(await projectWith(recipe('plain'), files).image());
    expect(expected[0]).toMatch(/before-change[^]*after-package[^]*last from-environ\nlistened/);

    const project = projectWith(recipe('app'), files);
    expect(resultOf(await project.image(['--no-cache']))).toEqual(expected);
    project.write({ 'states/app.sls': `${STATES}# edited\n` });
    const cached = await project.image();
    expect(cached.log).toMatch(/cached +apt-get install/);
    expect(resultOf(cached)).toEqual(expected);
  });

  test('runs the same onfail states as plain salt-call, and fails as it does', async () => {
    const files = { 'states/app.sls': RESCUES, 'states/plain.sls': plain('app') };
    for (const sls of ['plain', 'app']) {
      const { exitCode, stderr } = await projectWith(recipe(sls), files).attempt();
      expect(stderr).toMatch(/ran: rescue rescue-any$/m);
      expect(exitCode).toBe(1);
    }
  });
});
