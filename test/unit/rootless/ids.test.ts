import { expect, test } from 'vitest';
import { idMap } from '../../../src/rootless/ids.ts';

const user = { username: 'ci', uid: 1000 };

test('all the ranges of a user, by name or id, follow root', () => {
  const table = 'other:1:5\nci:100000:65536\ncircle:500000:9\n# comment\nci:100000:10\n1000:300000:10\n';
  expect(idMap(table, user, 50)).toEqual([
    [0, 50, 1],
    [1, 100_000, 65_536],
    [65_537, 300_000, 10],
  ]);
});

test('a user with no range has no map', () => {
  expect(idMap('other:100000:65536\nci:200000:0\n', user, 1000)).toBeUndefined();
});
