import { chmodSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { bakeOk, sharedHome } from '../../support/bake.ts';
import { describeTree, projectWith } from '../../support/project.ts';

describe.each(['3008', '3006'])('with Salt %s', (version) => {
  test('a step runs again only when something that it read has changed, and says what', async () => {
    const recipe = (pillar: string) =>
      `from: base\nsalt: {version: "${version}"}\npillar: ${pillar}\nsteps: [{sls_build: [first]}, {sls_build: [app]}]`;
    const project = projectWith(recipe('{app: {port: 80, idle: 1}, other: 1}'), {
      'states/first.sls': '/srv/first: {file.managed: [{contents: one}]}',
      'states/app/map.jinja': '{% set greeting = "hello" %}',
      'states/app/tree/a': 'a',
      'states/app/default.conf': 'default',
      'states/_modules/tool.py': 'def word():\n    return "x"\n',
      'states/app/init.sls': `{% from "app/map.jinja" import greeting %}
/srv/app: {file.managed: [{contents: "{{ greeting }} {{ salt['tool.word']() }} {{ salt['pillar.get']('app:port') }} {{ salt['config.get']('token', '') | length }}"}]}
/srv/tree: {file.recurse: [{source: salt://app/tree}]}
/srv/conf: {file.managed: [{source: [salt://app/special.conf, salt://app/default.conf]}]}
`,
    });
    const after = (files: Record<string, string>) => (project.write(files), project.reasons());
    expect(await project.reasons()).toEqual(['first build', 'first build']);

    await execa('find', [project.folder, '-exec', 'touch', '{}', '+']);
    expect(await after({ 'states/unrelated.sls': '', 'states/app/unread.txt': '' })).toEqual(['cached', 'cached']);
    project.setRecipe(recipe('{app: {port: 80, idle: 2}, other: 2}'));
    expect(await project.reasons()).toEqual(['cached', 'cached']);

    project.setRecipe(recipe('{app: {port: 81}}'));
    const planned = JSON.parse((await bakeOk(project.folder, ['plan', project.name, '--json'])).stdout);
    expect(planned.map(({ runs, reason }) => reason ?? runs)).toEqual(['no', 'no', 'pillar app:port changed']);
    expect(await project.reasons()).toEqual(['cached', 'pillar app:port changed']);
    expect(await after({ 'states/app/map.jinja': '{% set greeting = "hi" %}' })).toEqual([
      'cached',
      'salt://app/map.jinja changed',
    ]);
    expect(await after({ 'states/app/tree/b': 'b' })).toEqual([
      'cached',
      'a file was added or removed under salt://app/tree*',
    ]);
    expect(await after({ 'states/app/special.conf': 's' })).toEqual([
      'cached',
      expect.stringContaining('salt://app/special.conf'),
    ]);
    // The first step gives the same files as before, so the second finds its own earlier result.
    expect(await after({ 'states/first.sls': '# note\n/srv/first: {file.managed: [{contents: one}]}' })).toEqual([
      'salt://first.sls changed',
      'cached',
    ]);
    expect(await after({ 'states/_modules/tool.py': 'def word():\n    return "y"\n' })).toEqual(
      Array(2).fill('salt://_modules/tool.py changed'),
    );

    const withToken = (TOKEN: string) => project.reasons(['--secret', 'token=env:TOKEN'], { TOKEN });
    expect(await withToken('first-token')).toEqual(['cached', 'pillar token changed']);
    expect(await withToken('first-token')).toEqual(['cached', 'cached']);
    expect(await withToken('second-token')).toEqual(['cached', 'secret token changed']);
  });
});

test.each([
  ['a loop over the pillar', '{% for key in pillar %}{{ key }}{% endfor %}', 'pillar'],
  ['a copy of the pillar', '{{ salt["pillar.items"]() | yaml | length }}', 'pillar'],
  ['a child salt-call', '$(salt-call --local pillar.get added)', 'pillar'],
  ['a direct read of the tree', '$(cat {{ opts.file_roots.base[0] }}/added 2>&1)', 'file'],
  ['slsutil.file_exists', '{{ salt["slsutil.file_exists"]("added") }}', 'file'],
])('%s is seen as a read', async (_, text, kind) => {
  const project = projectWith('from: base\nsteps: [{sls_build: [app]}]', {
    'states/app.sls': `run:\n  cmd.run:\n    - name: |\n        echo "${text}" > /srv/seen`,
  });
  const before = (await project.image()).read('srv/seen');
  if (kind === 'file') project.write({ 'states/added': 'new' });
  const after = await project.image(kind === 'pillar' ? ['--pillar', '{"added": "new"}'] : []);
  expect(after.read('srv/seen')).not.toBe(before);
});

test('a step that asks for the latest runs again after a day, or with --refresh', async () => {
  const project = projectWith('from: base\nsteps: [{sls_build: [fixed]}, {sls_build: [app]}]', {
    'states/fixed.sls': 'a: test.nop',
    'states/app.sls': 'b: fresh.latest',
    'states/_states/fresh.py':
      'def latest(name, **_):\n    return {"name": name, "result": True, "changes": {}, "comment": ""}\n',
  });
  await project.reasons();
  const tomorrow = join(project.folder, 'tomorrow.cjs');
  writeFileSync(tomorrow, 'const now = Date.now; Date.now = () => now() + 25 * 3600e3;');
  const planned = async (args: string[], env = {}) =>
    JSON.parse((await bakeOk(project.folder, ['plan', project.name, '--json', ...args], env)).stdout).map(
      ({ reason }) => reason,
    );
  expect(await planned([])).toEqual([undefined, undefined, undefined]);
  expect(await planned([], { NODE_OPTIONS: `--require ${tomorrow}` })).toEqual([
    undefined,
    undefined,
    expect.stringContaining('24 hours'),
  ]);

  // On a base of its own, since --refresh would bootstrap the shared one again.
  const { layout } = await project.image();
  project.setRecipe(`from: oci:${layout}:latest\nsteps: [{sls_build: [fixed]}, {sls_build: [app]}]`);
  await project.reasons();
  expect(await project.reasons(['--refresh'])).toEqual(['cached', '--refresh']);
});

test('a failed step is never reused, and a parent that two processes want is built once', async () => {
  const project = projectWith('from: base\nsteps: [{sls_build: [app]}]', {
    'states/app.sls': 'echo x >> /srv/runs; sleep 2; test -n "{{ pillar.get("ok", "") }}": cmd.run',
  });
  expect((await project.attempt()).exitCode).toBe(1);
  expect((await project.attempt()).exitCode).toBe(1);
  project.setRecipe('from: base\npillar: {ok: y}\nsteps: [{sls_build: [app]}]');
  project.write(Object.fromEntries(['a', 'b', 'c'].map((name) => [`images/${name}.yaml`, `from: ${project.name}`])));
  const builds = await Promise.all([
    bakeOk(project.folder, ['build', 'a', 'b']),
    bakeOk(project.folder, ['build', 'c']),
  ]);
  expect(
    builds
      .map(({ stderr }) => stderr)
      .join()
      .match(/sls_build app: done/g),
  ).toHaveLength(1);
  expect((await project.image()).read('srv/runs')).toBe('x\n');
});

test('links out of the tree are followed, and a cycle of links is an error that says where', async () => {
  const project = projectWith('from: base\nsteps: [{sls_build: [app]}]', {
    'my formulas/app/init.sls': '/srv/x: {file.managed: [{source: salt://app/x}]}',
    'my formulas/app/x': 'one',
  });
  mkdirSync(join(project.folder, 'states'));
  symlinkSync('../my formulas/app', join(project.folder, 'states/app'));
  await project.reasons();
  project.write({ 'my formulas/app/x': 'two' });
  expect((await project.image()).read('srv/x')).toBe('two');
  symlinkSync('.', join(project.folder, 'states/loop'));
  expect(await project.attempt(['--no-cache'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('states/loop: symbolic links form a cycle'),
  });
});

test('after any edits, a cached build holds what a cold one holds', async () => {
  const files = {
    state: (n: number) => ({ 'states/one/extra.sls': `/srv/state-${n}: {file.managed: [{contents: "${n}"}]}` }),
    template: (n: number) => ({
      'states/two/conf.j2': `{% from "two/map.jinja" import size %}${n} {{ size }} {{ pillar.site.name }}`,
    }),
    macro: (n: number) => ({ 'states/two/map.jinja': `{% set size = ${n} * salt['pillar.get']('app:size', 1) %}` }),
    module: (n: number) => ({ 'states/_modules/tool.py': `def number():\n    return ${n}\n` }),
    pillarTree: (n: number) => ({ 'pillar/site.sls': `site: {name: "site-{{ ${n} }}"}` }),
    pillarFile: (n: number) => ({ 'common.yaml': n ? `app: {size: ${n}, idle: 0}` : 'app: {idle: 1}' }),
    member: (n: number) => ({ [`states/one/tree/${n}`]: `${n}` }),
    ...Object.fromEntries(
      ['opened', 'measured', 'ignored'].map((name) => [
        name,
        (n: number) => ({ [`states/one/settings/${name}`]: ['80', '81', '8080'][n] }),
      ]),
    ),
  };
  const project = projectWith(
    'from: base\npillar_roots: [../pillar]\npillar_files: [../common.yaml]\nsteps: [{sls_build: [one]}, {sls_build: [two]}]',
    {
      ...Object.assign({}, ...Object.values(files).map((make) => make(0))),
      'pillar/top.sls': 'base: {"*": [site]}',
      'states/one/tree/fixed': '',
      'states/one/init.sls': `include: [.extra]
/srv/tree: {file.recurse: [{source: salt://one/tree}, {file_mode: keep}]}
{% for name in ['opened', 'measured', 'ignored'] %}
/srv/{{ name }}/file: {file.managed: [{source: 'salt://one/settings/{{ name }}'}, {makedirs: true}]}
{% endfor %}`,
      'states/two/init.sls': `
/srv/conf: {file.managed: [{source: salt://two/conf.j2}, {template: jinja}]}
(cat /srv/opened/file; stat -c %s /srv/measured/file) > /srv/seen: cmd.run
ls -l /srv/tree | cut -c1-10 > /srv/listing-{{ salt['tool.number']() }}: cmd.run`,
    },
  );
  const edits = {
    ...Object.fromEntries(Object.entries(files).map(([name, make]) => [name, (n: number) => project.write(make(n))])),
    mode: (n: number) => chmodSync(join(project.folder, 'states/one/tree/fixed'), [0o644, 0o755, 0o600][n]),
    removal: (n: number) => rmSync(join(project.folder, `states/one/tree/${n}`), { force: true }),
  };
  const round = fc.array(fc.tuple(fc.constantFrom(...Object.keys(edits)), fc.nat(2)), { minLength: 1, maxLength: 2 });
  const built = async (args: string[]) => {
    const { stdout } = await bakeOk(project.folder, ['build', project.name, ...args]);
    const blob = (digest: string) => join(sharedHome, 'blobs', ...digest.split(':'));
    const root = join(project.folder, 'root');
    rmSync(root, { recursive: true, force: true });
    mkdirSync(root);
    const { layers } = JSON.parse(readFileSync(blob(stdout.split(' ')[1]), 'utf8'));
    for (const { digest } of layers.slice(1)) await execa('tar', ['-xf', blob(digest), '-C', root]);
    return describeTree(root);
  };
  const seen = new Set<string>();
  await built([]);
  for (const changes of fc.sample(round, { seed: 2026, numRuns: 22 })) {
    for (const [kind, n] of changes) edits[kind](n);
    const cached = await built([]);
    expect(cached, JSON.stringify(changes)).toEqual(await built(['--no-cache']));
    seen.add(cached.join());
  }
  expect(seen.size).toBeGreaterThan(7);
});
