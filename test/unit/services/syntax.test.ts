import { execa } from 'execa';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { mapInPython, resultsOf } from './python.ts';

const refused = { refused: expect.any(String) };
const sample = <T>(arbitrary: fc.Arbitrary<T>, numRuns: number) => fc.sample(arbitrary, { seed: 252, numRuns });
const textOf = (pieces: string[], maxLength = 12) => fc.string({ unit: fc.constantFrom(...pieces), maxLength });

const tables: Record<string, [unknown, unknown][]> = {
  'syntax.parse_unit': [
    ['\ufeff[A]\r\n k = v=w \r\n', [['A', 'k', 'v=w']]],
    ['early=1\n[A]\n#k=1\n;k=2\nnonsense\n=3\nk=', [['A', 'k', '']]],
    ['[A]\nk=a\\\n# between\n  b\\', [['A', 'k', 'a   b']]],
    [
      '[A]\nk=a\\\\\n[B]\nk=b # kept',
      [
        ['A', 'k', 'a\\\\'],
        ['B', 'k', 'b # kept'],
      ],
    ],
  ],
  'syntax.split_words': [
    [`a "b c" 'd "e"' f"g h"i ""`, ['a', 'b c', 'd "e"', 'fg hi', '']],
    ['a\\tb \\x41\\s \\; \\x00 end\\', ['a\tb', 'A ', '\\;', '\\x00', 'end\\']],
    ['"open', refused],
  ],
  'syntax.parse_environment': [
    ['# c\nA=1 2  \n B = "x\ny"\nnot this\nC=a\\\nb\nD=it\'s', { A: '1 2', B: 'x\ny', C: 'ab', D: "it's" }],
    ['A="$HOME \\" \\n"\nB=\nC="open', { A: '$HOME " \\n', B: '', C: 'open' }],
  ],
  'syntax.parse_seconds': [
    ['90', 90],
    ['1min 30s', 90],
    ['500ms', 0.5],
    ['soon', refused],
    ['', refused],
  ],
  'lambda word: syntax.expand_variables(word, {"A": "1 \'2 3\'", "B": "$A"})': [
    ['$A', ['1', '2 3']],
    ['<${A}>', ["<1 '2 3'>"]],
    ['$UNSET', []],
    ['${UNSET}', ['']],
    ['${B} $$A x$A ${A:-y}', ['$A $A x$A ${A:-y}']],
  ],
  'lambda argv: vars(arguments.Arguments(argv))': [
    [['-qp', 'A,B', 'show', '--', '-x'], { verb: 'show', names: ['-x'], options: { quiet: [], property: ['A', 'B'] } }],
    [['--root=/', 'status', 'a', '-n0'], { verb: 'status', names: ['a'], options: { root: ['/'], lines: ['0'] } }],
    [['--frobnicate'], refused],
    [['show', '-p'], refused],
  ],
};

test.concurrent.each(Object.entries(tables))('%s', async (fn, table) => {
  expect(await resultsOf(fn, table)).toEqual(table);
});

test.concurrent('any text is parsed or refused, and never crashes a parser', async () => {
  const pieces = [...'[]=\\\\"\'#;%$ {}@-.\n\n\r\t\0é²x01s', '\ud800', '[Service]\n', 'A=', '\\x', '${A}', 'min'];
  const fn = `lambda job: repr([syntax.parse_unit, syntax.split_words, syntax.parse_environment, syntax.parse_seconds,
    syntax.unescape_name, lambda text: syntax.expand_variables(text, {"A": text}), unit.Unit("a@b").expand,
    lambda text: unit.Unit(text).name, lambda text: arguments.Arguments(text.split(" ")).verb][job[0]](job[1]))`;
  const jobs = sample(fc.tuple(fc.nat(8), textOf(pieces, 40)), 6000);
  const refusals = (await mapInPython(fn, jobs)).filter((result) => result.refused);
  expect(refusals.length).toBeGreaterThan(0);
  expect(refusals.length).toBeLessThan(jobs.length / 2);
});

test.concurrent('quoted words come back from a unit file, wherever its lines are continued', async () => {
  const lists = sample(fc.array(textOf([...'ab "\'\\\n\t#;=[]é']), { minLength: 1, maxLength: 5 }), 500);
  const units = lists.map((words) => `[Service]\nKey=${words.map((word) => JSON.stringify(word)).join('\\\n# c\n')}\n`);
  expect(await mapInPython('lambda text: syntax.split_words(syntax.parse_unit(text)[0][2])', units)).toEqual(lists);
});

test.concurrent('an environment file means what it means to sh', async () => {
  const single = textOf([...'a "\\\n#$']).map((text) => `'${text}'`);
  const double = textOf(['a', ' ', "'", '\n', '#', '\\"', '\\\\', '\\$', '\\a', '\\\n']).map((text) => `"${text}"`);
  const bare = textOf(['a', '=', '#', '\\ ', '\\"', '\\\\']);
  const files = sample(fc.tuple(fc.array(fc.oneof(single, double), { maxLength: 2 }), bare), 300).map(
    ([quoted, rest]) => `A=${quoted.join('')}${rest}\n`,
  );
  const { stdout } = await execa('sh', { input: files.map((file) => `${file}printf '%s\\0' "$A"\n`).join('') });
  expect(await mapInPython('lambda text: syntax.parse_environment(text)["A"]', files)).toEqual(
    stdout.split('\0').slice(0, -1),
  );
});
