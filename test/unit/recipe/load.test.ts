import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { packageRoot } from '../../../src/package.ts';
import { inheritConfig } from '../../../src/recipe/config.ts';
import { listRecipes, loadRecipe, namedOrAll, recipeFromText } from '../../../src/recipe/load.ts';
import type { Recipe } from '../../../src/recipe/recipe.ts';
import { folderWith } from '../../support/bake.ts';

const FULL = `
from: parent
salt: {extensions: [saltext-mysql==1.0.0]}
file_roots: {base: [../more], dev: [../more, ../states]}
formulas:
  nginx: {git: "https://git.example/nginx.git", rev: 1.10, patches: [../more]}
  local: {path: ../more}
pillar_roots: [../more]
pillar_files: [../more/common.yaml]
pillar: {app: &app {mode: 0644}, copy: *app}
grains: {roles: [web]}
steps:
  - virtual_init
  - sls_build: a, b
  - sls_build: {mods: [c], pillar: {on: yes}, saltenv: dev, pillarenv: base, exclude: [id], timeout: 1h30m}
  - highstate
init: True
config:
  entrypoint: []
  cmd: [sleep, 010]
  env: {PORT: 8080, RATIO: 1.50, DEBUG: true}
  labels: [a=b=c]
  user: 1000
  ports: [80, 53/udp]
  volumes: [/data]
  healthcheck: {test: [check, it], interval: 500ms, start_period: 1m, retries: 2}
keep: [/etc/key]
tests: [{name: answers, run: true, stdout: 1}]
`;

const project = folderWith({
  'images/full.yaml': FULL,
  'images/parent.yaml': 'from: {bootstrap: debian, mirror: "http://mirror.example/debian"}\nsalt: {version: 3006}',
  'images/notes.txt': '',
  'more/common.yaml': '',
  'states/a.sls': '',
});
const more = join(project, 'more');
const parentOf = (recipe: Recipe) => (recipe.from.kind === 'recipe' ? recipe.from.recipe : expect.fail('no parent'));

test('every key of a recipe is read', () => {
  const recipe = loadRecipe(project, 'full');
  expect(recipe).toMatchObject({
    projectStates: join(project, 'states'),
    salt: { version: '3006', extensions: ['saltext-mysql==1.0.0'] },
    fileRoots: { base: [more], dev: [more, join(project, 'states')] },
    formulas: [
      { name: 'nginx', git: 'https://git.example/nginx.git', rev: '1.10', patches: [more] },
      { name: 'local', path: more, patches: [] },
    ],
    pillarRoots: { base: [more] },
    pillarFiles: [join(more, 'common.yaml')],
    pillar: '{"app": {"mode": 0644}, "copy": {"mode": 0644}}',
    grains: '{"roles": ["web"]}',
    steps: [
      { kind: 'virtual_init', mods: ['virtual_init'], timeoutSeconds: 3600 },
      { kind: 'sls_build', mods: ['a', 'b'] },
      { mods: ['c'], pillar: '{on: yes}', saltenv: 'dev', pillarenv: 'base', exclude: ['id'], timeoutSeconds: 5400 },
      { kind: 'highstate', mods: [] },
      { kind: 'init', mods: ['bake.init'] },
    ],
    keep: ['/etc/key'],
    tests: [{ name: 'answers', run: 'true', stdout: '1' }],
  });
  expect(recipe.config).toStrictEqual({
    Entrypoint: [],
    Cmd: ['sleep', '010'],
    Env: ['PORT=8080', 'RATIO=1.50', 'DEBUG=true'],
    Labels: { a: 'b=c' },
    User: '1000',
    ExposedPorts: { '80/tcp': {}, '53/udp': {} },
    Volumes: { '/data': {} },
    Healthcheck: { Test: ['CMD', 'check', 'it'], Interval: 5e8, StartPeriod: 6e10, Retries: 2 },
  });
  const mirror = 'http://mirror.example/debian';
  expect(parentOf(recipe).from).toEqual({ kind: 'bootstrap', suite: 'bookworm', mirror });
  expect(listRecipes(project)).toEqual(['full', 'parent']);
});

test.each([
  ['debian:12', { kind: 'registry', reference: 'debian:12' }],
  ['docker-daemon:app:1', { kind: 'docker-daemon', reference: 'app:1' }],
  ['oci:../more', { kind: 'oci', folder: more, tag: undefined }],
  ['oci:../more:app:1', { kind: 'oci', folder: more, tag: 'app:1' }],
  ['oci-archive:../more/common.yaml', { kind: 'oci-archive', file: join(more, 'common.yaml') }],
])('from: %s', (from, base) => {
  expect(recipeFromText(project, 'x', `from: ${from}`).from).toEqual(base);
});

test("a config key replaces the parent's, an empty one clears it, and the rest is inherited", () => {
  const parent = loadRecipe(project, 'full').config;
  const { config } = recipeFromText(
    project,
    'child',
    'from: full\nconfig: {entrypoint: exec app, ports: [443], cmd: [], env: {}, user: [], healthcheck: []}',
  );
  expect(inheritConfig(parent, config)).toStrictEqual({
    Entrypoint: ['/bin/sh', '-c', 'exec app'],
    ExposedPorts: { '443/tcp': {} },
    Labels: { a: 'b=c' },
    Volumes: { '/data': {} },
  });
});

describe('--set', () => {
  test('changes the named recipe alone, and one use of an alias alone', () => {
    const pillar = ['pillar.app.mode=0600', 'pillar.a\\.b.c=x=y'];
    const set = ['salt.version=3008', ...pillar, 'steps.0={sls_build: [z]}', 'keep.1=/b'];
    const recipe = loadRecipe(project, 'full', { set });
    expect([recipe.salt.version, parentOf(recipe).salt.version]).toEqual(['3008', '3006']);
    expect(recipe.pillar).toBe('{"app": {"mode": 0600}, "copy": {"mode": 0644}, "a.b": {"c": "x=y"}}');
    expect([recipe.steps[0]?.mods, recipe.keep]).toEqual([['z'], ['/etc/key', '/b']]);
  });

  test.each([
    ['init', '--set takes KEY.PATH=VALUE'],
    ['a..b=1', '--set takes KEY.PATH=VALUE'],
    ['confg.user=a', '--set confg.user: "confg" is an unknown key. Did you mean "config"?'],
    ['steps.9=highstate', 'has no item "9"'],
    ['from.suite=trixie', 'is not a mapping'],
  ])('refuses %s', (assignment, message) => {
    expect(() => loadRecipe(project, 'full', { set: [assignment] })).toThrow(message);
  });
});

describe('parents', () => {
  test('a project recipe may extend the shipped one that it hides', () => {
    const folder = folderWith({ 'images/base.yaml': 'from: base', 'images/app.yaml': 'from: base', 'states/a': '' });
    const own = parentOf(loadRecipe(folder, 'app'));
    expect(own.file).toBe(join(folder, 'images/base.yaml'));
    expect(parentOf(own)).toMatchObject({ file: join(packageRoot, 'images/base.yaml'), projectStates: undefined });
  });

  test('every shipped recipe loads, has tests, and sees only shipped parents', () => {
    const folder = folderWith({ 'images/base.yaml': 'not: a recipe' });
    const names = listRecipes(packageRoot);
    expect(names).toContain('base');
    const recipes = names.map((name) => loadRecipe(name === 'base' ? project : folder, name));
    expect(recipes.filter(({ tests }) => tests.length === 0).map(({ name }) => name)).toEqual([]);
  });

  test('cycles of parents and of links are named', () => {
    const folder = folderWith({ 'images/a.yaml': 'from: b', 'images/b.yaml': 'from: c', 'images/c.yaml': '\nfrom: b' });
    expect(() => loadRecipe(folder, 'a')).toThrow(/c\.yaml:2:7: a cycle of parents: b -> c -> b$/);
    symlinkSync('loop.yaml', join(folder, 'images/loop.yaml'));
    expect(() => loadRecipe(folder, 'loop')).toThrow(/loop\.yaml:1:1: is a cycle of symbolic links$/);
    expect(() => recipeFromText(folder, 'x', 'from: a:1\nfile_roots: [loop.yaml]')).toThrow(/^x:2:14: .* is a cycle/);
  });

  test('an unknown name gets a suggestion, and a path is no name', () => {
    const hint = expect.stringContaining('Did you mean "parent"?');
    expect(() => loadRecipe(project, 'parnet')).toThrow(expect.objectContaining({ exitCode: 2, hint }));
    expect(() => loadRecipe(project, '../images/full')).toThrow('there is no recipe');
  });
});

test.each([
  ['web.yml', [], /web\.yml to end in \.yaml\.$/],
  ['café.yaml', [], /café\.yaml to end in \.yaml, with only ASCII/],
  ['my app.yaml', ['my app'], /my app\.yaml to end in \.yaml, with only ASCII/],
  ['web.yaml', ['images/web.yaml'], /^Did you mean "web"\?/],
])('beside images/%s, the names %j get a hint that fits', (file, names, hint) => {
  const project = folderWith({ [`images/${file}`]: 'from: base' });
  expect(() => namedOrAll(project, names).map((name) => loadRecipe(project, name))).toThrow(
    expect.objectContaining({ hint: expect.stringMatching(hint) }),
  );
});
