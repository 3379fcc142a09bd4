import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { UsageError } from '../../../src/errors.ts';
import { loadRecipe, recipeFromText } from '../../../src/recipe/load.ts';
import { folderWith, writeFiles } from '../../support/bake.ts';

const project = folderWith({ file: '' });

function loadFile(content: string | Buffer) {
  writeFiles(project, { 'images/x.yaml': content });
  return loadRecipe(project, 'x');
}

test.each([
  ['steps: []\nsteps: []', '3:1: duplicate key "steps"'],
  ['pillar: {a: {b: 1, "b": 2}}', '2:20: duplicate key "b"'],
  ['config:\n\tuser: a', '3:1: Tabs are not allowed as indentation'],
  ['piller: {}', '2:1: "piller" is an unknown key. Did you mean "pillar"?'],
  ['__proto__: {}', '2:1: "__proto__" is an unknown key'],
  ['config: {Entrypoint: []}', '2:10: "config.Entrypoint" is an unknown key. Did you mean "entrypoint"?'],
  ['steps: [{sls_build: {mod: [a]}}]', '2:22: "steps[0].sls_build.mod" is an unknown key. Did you mean "mods"?'],
  ['steps: [hightsate]', '2:9: "steps[0]" must be virtual_init or highstate. Did you mean "highstate"?'],
  ['steps: [{sls_build: []}]', '2:21: "steps[0].sls_build" must not be empty'],
  ['steps: [{sls_build: [a b]}]', '2:22: "steps[0].sls_build[0]" must be one SLS name'],
  ['steps: [{sls_build: [a], highstate: }]', '2:9: "steps[0]" must have one key'],
  ['steps: [{sls_build: {mods: a, timeout: 0}}]', '2:40: "steps[0].sls_build.timeout" must be more than 0'],
  ['steps: [{highstate: {timeout: 99d}}]', '2:31: "steps[0].highstate.timeout" must be at most 24d'],
  ['salt: {version: 3007}', '2:17: "salt.version" must be 3008 or 3006'],
  ['salt: {extensions: [--index-url=x]}', '2:21: "salt.extensions[0]" must be a package'],
  ['init: yes', '2:7: "init" must be true or false'],
  ['pillar: [a]', '2:9: "pillar" must be a mapping'],
  ['pillar: {a: {{ b }}}', '2:14: a key must be a single value'],
  ['pillar: {a: !secret b}', '2:21: unknown tag !secret'],
  ['pillar: &a {b: *a}', '2:16: this alias names no finished anchor'],
  ['pillar: {<<: 1}', '2:10: "<<" merges a mapping'],
  ['pillar: {a: "\\ud800"}', '2:13: an escape names half a character'],
  ['pillar: {a: b\0}', '2:14: a control character'],
  ['config: {ports: [70000]}', '2:18: "config.ports[0]" must be at most 65535'],
  ['config: {env: [A]}', '2:16: "config.env[0]" must be NAME=VALUE'],
  ['config: {env: {A: }}', '2:19: "config.env.A" must be text'],
  ['tests: [{name: a}]', '2:9: "tests[0].run" is missing'],
  ['keep: [etc]', '2:8: "keep[0]" must be an absolute path'],
  ['formulas: {a: {git: --upload-pack=x}}', '2:21: "formulas.a.git" must not be empty or start with "-"'],
  ['formulas: {a: {}}', '2:15: "formulas.a" must have either "git" or "path"'],
  ['formulas: {../a: {path: .}}', '2:12: "formulas.../a" must be a name'],
  ['file_roots: [., ../none]', `2:17: folder ${project}/none does not exist`],
  ['pillar_roots: [../file]', `2:16: ${project}/file is not a folder`],
  ['pillar_files: [.]', `2:16: ${project}/images is not a file`],
  ['pillar:\n\u00A0\u00A0a: 1', '3:1: a no-break space'],
  ['init:\u00A0true\nsteps: []', '2:6: a no-break space'],
  ['```\n', '2:1: a Markdown code fence'],
  ['---\nsteps: []', '2:1: a second YAML document'],
])('%j', (text, message) => {
  expect(() => loadFile(`from: debian:12\n${text}`)).toThrow(`${join(project, 'images/x.yaml')}:${message}`);
});

test.each([
  ['', '1:1: the file must be a mapping'],
  ['steps: []', '1:1: "from" is missing'],
  ['from: Debian:12', '1:7: "Debian:12" is not an image reference'],
  ['from: debian', '1:7: there is no recipe "debian"'],
  ['from: {bootstrap: arch}', '1:19: "from.bootstrap" must be debian'],
  [Buffer.from('from: a:1\n# caf\xe9', 'latin1'), '2:6: not UTF-8'],
  ['\uFEFFfrom: a:1\r\n\r\nnope: 1\r\n', '3:1: "nope" is an unknown key'],
])('the file %j', (content, message) => {
  expect(() => loadFile(content)).toThrow(`x.yaml:${message}`);
});

test('a byte order mark, CRLF and UTF-16 change nothing', () => {
  const text = 'from: a:1\npillar:\n  a: |\n    é\n    b\n';
  const windows = `\uFEFF${text.replaceAll('\n', '\r\n')}`;
  expect(loadFile(text).pillar).toBe('{"a": "\\u00e9\\nb\\n"}');
  for (const content of [windows, Buffer.from(windows, 'utf16le')]) expect(loadFile(content)).toEqual(loadFile(text));
});

test('any edit of a recipe either loads or is refused with its place', () => {
  const recipe =
    'from: a:1\npillar: &p {a: [1, "b"]}\nsteps:\n  - sls_build: {mods: [a], pillar: *p}\nconfig: {env: {A: b}}\n';
  const piece = fc.constantFrom(...'{}[]:,-?&*!|>"\'#%@\t\n \\0', '<<: ', '*p', '\n---\n', '!!', '\n  ', '');
  const edit = fc.tuple(fc.nat(recipe.length), fc.nat(3), piece);
  const property = fc.property(fc.array(edit, { minLength: 1, maxLength: 4 }), (edits) => {
    const text = edits.reduce((now, [at, cut, added]) => now.slice(0, at) + added + now.slice(at + cut), recipe);
    try {
      recipeFromText(project, 'x', text);
    } catch (error) {
      expect(error).toBeInstanceOf(UsageError);
      expect(error.message).toMatch(/^x:[1-9]\d*:[1-9]\d*: /);
    }
  });
  fc.assert(property, { seed: 11, numRuns: Number(process.env.FUZZ_RUNS ?? 500) });
});
