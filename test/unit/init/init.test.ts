import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { init } from '../../../src/init/init.ts';
import { loadRecipe } from '../../../src/recipe/load.ts';
import { folderWith } from '../../support/bake.ts';

const SERVICE = 'web:\n  service.running: []\n';

const KITCHEN = `
<% version = ENV['VERSION'] %>
driver: {name: docker}
provisioner:
  name: salt_solo
  formula: web
  grains: {role: web, mode: 0644, quoted: "yes"}
  pillars:
    top.sls: {base: {"*": [web, inline]}}
    inline.sls: {flag: on, text: "on", lines: "a\\nb\\n"}
suites:
  - name: default
    provisioner:
      state_top: {base: {"*": [helper, web]}}
      grains: {role: front}
      pillars_from_files: {web.sls: pillar.example}
      dependencies:
        - {name: helper, path: test/states}
        - {name: vim, repo: git, source: "https://git.example/vim.git", branch: v1.0}
        - {name: old, repo: apt, source: "https://apt.example"}
  - name: By_Role
    provisioner:
      state_top: {base: {"role:web": [{match: grain}, web]}}
`;

test('each suite of a kitchen.yml becomes a recipe', () => {
  const project = folderWith({
    'kitchen.yml': KITCHEN,
    'web/init.sls': SERVICE,
    'pillar.example': 'web: {port: {{ 80 }}}',
    'test/states/helper/init.sls': '',
  });
  const read = (file: string) => readFileSync(join(project, 'images', file), 'utf8');
  const { recipes, notes } = init({ project });
  expect(recipes).toEqual(['web', 'web-by-role']);
  expect(notes.join('\n')).toMatch(/ERB[^]*dependency old/);
  expect(loadRecipe(project, 'web')).toMatchObject({
    formulas: [
      { name: 'web', path: project },
      { name: 'helper', path: join(project, 'test/states') },
      { name: 'vim', git: 'https://git.example/vim.git', rev: 'v1.0' },
    ],
    pillarRoots: { base: [join(project, 'images/web.pillar')] },
    grains: '{"role": "front", "mode": 0644, "quoted": "yes"}',
    steps: [{ kind: 'sls_build', mods: ['helper', 'web'] }, { kind: 'init' }],
  });
  expect(read('web.pillar/web.sls')).toBe('web: {port: {{ 80 }}}');
  expect(read('web.pillar/inline.sls')).toBe("flag: on\ntext: 'on'\nlines: |\n  a\n  b\n");
  expect(loadRecipe(project, 'web-by-role')).toMatchObject({
    fileRoots: { base: [join(project, 'images/web-by-role.states')] },
    steps: [{ kind: 'highstate' }, { kind: 'init' }],
  });
  expect(read('web-by-role.states/top.sls')).toBe("base:\n  'role:web':\n    - match: grain\n    - web\n");
});

test.each([
  ['pillars_from_files: {a.sls: none}', /kitchen\.yml:2:31: file .*none does not exist/],
  ['formula: my web', /kitchen\.yml:2:12: "formula" must be a name/],
  ['pillars: {../../a.sls: {}}', /kitchen\.yml:2:13: .* must be a path inside the pillar tree/],
])('a kitchen.yml with %s is refused, and nothing is written', (line, message) => {
  const project = folderWith({ 'kitchen.yml': `provisioner:\n  ${line}` });
  expect(() => init({ project })).toThrow(message);
  expect(readdirSync(project)).toEqual(['kitchen.yml']);
});

test('a formula', () => {
  const project = folderWith({ FORMULA: 'top_level_dir: web\n', 'extra/init.sls': '', 'web/init.sls': SERVICE });
  init({ project });
  expect(loadRecipe(project, 'web')).toMatchObject({
    formulas: [{ name: 'web', path: project }],
    steps: [{ mods: ['web'] }, { kind: 'init' }],
    tests: [{ run: 'systemctl is-system-running --wait' }],
  });
});

test('a state tree with a top file, and one without', () => {
  const project = folderWith({ 'salt/top.sls': '', 'pillar/top.sls': '' });
  init({ project, name: 'site' });
  expect(loadRecipe(project, 'site')).toMatchObject({
    fileRoots: { base: [join(project, 'salt')] },
    pillarRoots: { base: [join(project, 'pillar')] },
    steps: [{ kind: 'highstate' }],
  });
  const loose = folderWith({ 'a.sls': '', 'salt/init.sls': '', 'salt/minion.sls': '', 'docs/x.md': '' });
  expect(loadRecipe(loose, init({ project: loose }).recipes[0]!)).toMatchObject({
    fileRoots: { base: [loose] },
    steps: [{ mods: ['a', 'salt'] }],
  });
});

test('no file is overwritten', () => {
  const project = folderWith({ 'images/app.yaml': 'mine' });
  expect(() => init({ project })).toThrow('images/app.yaml exists, so nothing was written');
  expect(readdirSync(project, { recursive: true }).sort()).toEqual(['images', 'images/app.yaml']);
  expect(() => init({ project, name: '../x' })).toThrow('cannot name a recipe');
});

test('in a project, a second init needs a name', () => {
  const project = folderWith();
  init({ project });
  expect(() => init({ project })).toThrow('this is a project already');
  expect(init({ project, name: 'other' }).files).toEqual(['images/other.yaml']);
});
