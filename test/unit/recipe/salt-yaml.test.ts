import fc from 'fast-check';
import { expect, test } from 'vitest';
import { saltYamlFromText } from '../../../src/recipe/salt-yaml.ts';
import { python } from '../../support/python.ts';

/** What PyYAML's two parsers make of each document, with types. */
function readByPyYaml(documents: string[]): Promise<string[][]> {
  const script = `
import yaml
result = [[ascii(yaml.load(text, loader)) for loader in (yaml.SafeLoader, yaml.CSafeLoader)] for text in data]`;
  return python(script, documents);
}

test('PyYAML reads the one line as it reads what the user wrote', async () => {
  const scalars = [
    ...['yes', 'No', 'ON', 'off', 'y', 'n', 'true', 'tRUE', '~', 'null', 'Null', '', '"yes"', "'0644'", '0644', '0o17'],
    ...['0x1F', '0b101', '1_000', '+1', '-0', '1.10', '1e3', '1.0e+3', '.5', '-.inf', '.NaN', '12:30:45', '1:2.5'],
    ...['2024-01-02', '2001-12-14t21:59:43.10-05:00', '2001-12-14 21:59:43.10 -5', '1.2.3', '10.0.0.1:80', '8080:80'],
    ...['12345678901234567890123', 'a, b', 'a[0]', 'x{y}', '1,5', 'http://h:1/?a#b', 'é😀', '-a'],
    ...['!!str 0644', '!!int "12"', '!!float 1', '!!binary aGk=', '|\n  two\n  lines', '>-\n  folded\n  text'],
    ...['plain\n  folded', '"\\0\\e\\x7f\\N\\L\\_\\uFEFF"', '[yes, "no", {on: off}, []]', '"{{ jinja }}"'],
  ];
  const written = [
    ...scalars.map((scalar) => `key: ${scalar}\n`),
    'yes: 1\n0644: 2\n"no": 3\n~: 4\n"<<": 5',
    'a: &a {x: 1, y: on}\nb: &b {x: 2, z: 3}\nc:\n  y: off\n  <<: [*a, *b]\nd: *a',
    `? ${'k'.repeat(2000)}\n: 1`,
  ];
  const lines = written.map((text) => saltYamlFromText(text, 'pillar'));
  expect(lines.filter((line) => /[^ -~]/.test(line))).toEqual([]);
  const [got, wanted] = await Promise.all([readByPyYaml(lines), readByPyYaml(written)]);
  expect(got).toEqual(wanted);
});

test('any string comes back exactly, as a key and as a value', async () => {
  const strings = fc.sample(fc.oneof(fc.string({ unit: 'binary' }), fc.string({ unit: 'binary-ascii' })), {
    seed: 7,
    numRuns: 300,
  });
  const lines = strings.map((text) => saltYamlFromText(JSON.stringify({ [text]: text }), '--pillar'));
  const script = 'import yaml\nresult = [list(yaml.load(line, yaml.CSafeLoader).items())[0] for line in data]';
  expect(await python(script, lines)).toEqual(strings.map((text) => [text, text]));
});

test('only a mapping is taken', () => {
  expect(() => saltYamlFromText('[1]', '--pillar')).toThrow('--pillar:1:1: must be a mapping');
  expect(() => saltYamlFromText('{"a": 1', '--pillar')).toThrow(/^--pillar:1:8: /);
  expect(saltYamlFromText('', '--pillar')).toBe('{}');
});
