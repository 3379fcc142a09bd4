import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { bake, bakeOk, folderWith } from '../../support/bake.ts';
import { anyBlobHolds, buildLayout, configOf, layerPaths } from '../../support/image.ts';
import { eventsIn, projectWith } from '../../support/project.ts';

const APP = 'from: base\nsteps: [{sls_build: [app]}]\n';

describe.each(['3008', '3006'])('Salt %s', (version) => {
  test('applies a highstate with custom modules, grains and every source of pillar', async () => {
    const project = projectWith(
      `from: base
salt: {version: "${version}"}
pillar_roots: [../pillar]
pillar_files: [../common.yaml]
pillar: {c: inline, d: inline, e: inline, flag: yes, mode: 0644, literal: "{{ not_jinja }}"}
grains: {roles: [web]}
steps: [virtual_init, highstate]
`,
      {
        'pillar/top.sls': 'base: {"roles:web": [{match: grain}, site]}',
        'pillar/site.sls': 'a: root-{{ grains.flavour }}\nb: root',
        'common.yaml': '\uFEFFb: file-{{ 1 + 1 }}\r\nc: file\r\n',
        'states/top.sls': 'base: {"*": [app]}',
        'states/_grains/flavour.py': 'def flavour():\n    return {"flavour": "plum"}\n',
        'states/_modules/shout.py': 'def it(text):\n    return text.upper()\n',
        'states/_states/stamp.py':
          'def made(name):\n    open(name, "w").write("stamped")\n    return {"name": name, "result": True, "changes": {}, "comment": ""}\n',
        'states/app.sls': `
/srv/stamp: stamp.made
/srv/facts:
  file.serialize:
    - serializer: json
    - dataset:
        version: {{ grains.saltversioninfo[0] }}
        shouted: {{ salt['shout.it']('hi') }}
        pillar: {{ pillar | tojson }}
salt-call --local --out txt pillar.raw a > /srv/child: cmd.run
`,
      },
    );
    const { read, layout } = await project.image(['--pillar', '{"d": "flag"}', '--set', 'pillar.e=set']);
    expect(read('srv/stamp')).toBe('stamped');
    expect(read('srv/child')).toBe('local: root-plum\n');
    expect(JSON.parse(read('srv/facts'))).toEqual({
      version: Number(version),
      shouted: 'HI',
      pillar: {
        ...{ a: 'root-plum', b: 'file-2', c: 'inline', d: 'flag', e: 'set' },
        ...{ flag: true, mode: 644, literal: '{{ not_jinja }}', bake_image: true, postgres: { bake_image: true } },
      },
    });
    expect(
      (await layerPaths(layout)).filter((path) => /bin\/python|\bsalt\b|\.bake|bin\/systemctl/.test(path)),
    ).toEqual([]);
  });
});

test('a base with a user and an entrypoint builds as root, and keeps its config', async () => {
  const parent = projectWith(
    'from: base\nconfig: {user: nobody, entrypoint: [/bin/false], env: {PYTHONHOME: /nowhere}, volumes: [/data]}',
  );
  const { layout: base } = await buildLayout(parent.folder, parent.name);
  const archive = join(folderWith(), 'base.tar');
  await execa('skopeo', ['copy', `oci:${base}:latest`, `oci-archive:${archive}`]);
  const states = { 'states/app.sls': 'mkdir /data && id -u > /data/who: cmd.run' };

  const kept = await projectWith(`from: oci:${base}:latest\nsteps: [{sls_build: [app]}]`, states).image();
  expect(kept.read('data/who')).toBe('0\n');
  expect((await configOf(kept.layout)).config).toEqual({ ...(await configOf(base)).config, Labels: expect.anything() });

  const cleared = projectWith(
    `from: oci-archive:${archive}\nconfig: {entrypoint: [], healthcheck: {test: [CMD, "true"]}}`,
  );
  const { config } = await configOf((await buildLayout(cleared.folder, cleared.name)).layout);
  expect(config.Entrypoint).toBeUndefined();
  expect(config.Healthcheck.Test).toEqual(['CMD', 'true']);
});

test.each([
  [
    'a state',
    { 'states/app.sls': 'broken:\n  cmd.run:\n    - name: echo why >&2; exit 7' },
    '',
    /broken \(cmd.run\) in app[^]*7[^]*why/,
  ],
  ['a render', { 'states/app.sls': 'a: test.nop\nb: {{ nonesuch }}' }, '', /base:app[^]*nonesuch[^]*line 2/],
  ['a missing SLS', { 'states/other.sls': '' }, '', /No matching sls found for 'app'/],
  [
    'a pillar file',
    { 'states/app.sls': 'a: test.nop', 'bad.yaml': 'a: [' },
    'pillar_files: [../bad.yaml]',
    /bad\.yaml/,
  ],
  ['a tab in a state', { 'states/app.sls': 'a:\n\ttest.nop' }, '', /app.* at line 2 of the rendered file/],
  [
    'a killed Salt',
    { 'states/app.sls': 'fatal:\n  cmd.run:\n    - name: kill -9 $PPID; sleep 1' },
    '',
    /killed by signal 9 during state fatal/,
  ],
  [
    'a timeout',
    { 'states/app.sls': 'slow:\n  cmd.run:\n    - name: sleep 600' },
    'timeout',
    /timed out after 12 s, during state slow/,
  ],
])('%s that fails exits 1, says why, and writes no image', async (_, files, extra, message) => {
  const recipe = extra === 'timeout' ? 'from: base\nsteps: [{sls_build: {mods: [app], timeout: 12s}}]' : APP + extra;
  const project = projectWith(recipe, files);
  const output = join(project.folder, 'out.tar');
  const { exitCode, stderr, stdout } = await project.attempt(['-o', `oci-archive:${output}`]);
  expect(stderr).toMatch(message);
  expect({ exitCode, stdout }).toEqual({ exitCode: 1, stdout: '' });
  expect(existsSync(output)).toBe(false);
  expect((await bakeOk(project.folder, ['images'])).stdout).not.toContain(project.name);
});

test('an empty SLS, a false onlyif, an excluded state and a daemon that keeps stdout open all succeed, with no DNS', async () => {
  const project = projectWith(
    'from: base\nsteps: [{sls_build: {mods: [empty, app], exclude: [unwanted], timeout: 2m}}]',
    {
      'states/empty.sls': '{% if false %}a: test.nop{% endif %}',
      'states/app.sls': `
skipped: {cmd.run: [{name: exit 1}, {onlyif: "false"}]}
unwanted: test.fail_without_changes
daemon: {cmd.run: [{name: "sleep 600 &"}]}
resolves: {cmd.run: [{name: "getent hosts $(cat /proc/sys/kernel/hostname)"}]}
`,
    },
  );
  const { stderr, exitCode } = await project.attempt(['--network', 'none', '--progress', 'json']);
  expect(exitCode, stderr).toBe(0);
  const events = eventsIn(stderr);
  expect(events).toContainEqual(expect.objectContaining({ type: 'note', text: 'empty renders to no states' }));
  expect(
    events
      .filter(({ type }) => type === 'state-end')
      .map(({ id, outcome, milliseconds }) => [id, outcome, typeof milliseconds]),
  ).toEqual([
    ['skipped', 'unchanged', 'number'],
    ['daemon', 'changed', 'number'],
    ['resolves', 'changed', 'number'],
  ]);
});

test("hosts and resolv.conf are the states' own, and the host's locale and time zone do not show", async () => {
  const project = projectWith(APP, {
    'states/app.sls': `
db.example.test: {host.present: [{ip: 192.0.2.7}]}
/etc/resolv.conf: {file.append: [{text: nameserver 192.0.2.53}]}
'{ env | grep -E "^(LANG|LC_|TZ)" | sort; date +%Z; echo {{ grains.locale_info.defaultlanguage }} é; } > /srv/locale': cmd.run
`,
  });
  const plain = await project.image();
  expect(plain.read('etc/hosts')).toMatch(/192\.0\.2\.7\s+db\.example\.test/);
  expect(plain.read('etc/resolv.conf').trim()).toBe('nameserver 192.0.2.53');
  const foreign = await project.image(['--no-cache'], {
    LANG: 'tr_TR.ISO-8859-9',
    LC_ALL: 'tr_TR.ISO-8859-9',
    TZ: 'Asia/Tokyo',
  });
  expect(foreign.read('srv/locale')).toBe(plain.read('srv/locale'));
  expect(await anyBlobHolds(plain.layout, 'lent by bake')).toBe(false);
});

test('sls-build names an image, and --dryrun keeps none but still fails', async () => {
  const repository = `example/${projectWith('').name}`;
  const folder = folderWith({
    'states/good.sls': '/srv/x: {file.managed: [{contents_pillar: x}]}',
    'states/bad.sls': 'a: test.fail_without_changes',
  });
  const slsBuild = (...args: string[]) =>
    bake(folder, ['sls-build', repository, '--pillar', '{"x": "1"}', '--mods', ...args]);
  const images = async () => (await bakeOk(folder, ['images'])).stdout;
  expect((await slsBuild('good,bad', '--dryrun')).exitCode).toBe(1);
  expect((await slsBuild('good', '--dryrun')).exitCode).toBe(0);
  expect(await images()).not.toContain(repository);
  const archive = join(folder, 'image.tar');
  expect((await slsBuild('good', '--tag', 'v2', '-o', `docker-archive:${archive}`)).exitCode).toBe(0);
  expect(await images()).toContain(`${repository}:v2`);
  expect((await execa('tar', ['-xOf', archive, 'manifest.json'])).stdout).toContain(`${repository}:v2`);
});
