import fc from 'fast-check';
import { expect, test } from 'vitest';
import { byPath, squash } from '../../../src/oci/changes.ts';
import type { Change } from '../../../src/oci/entry.ts';
import { nameOf, parentOf } from '../../../src/oci/tar/path.ts';
import { item } from '../../support/entries.ts';

type Tree = Map<string, string>;

/** What OCI says a layer does, in the plainest way. */
function apply(tree: Tree, changes: readonly Change[]): Tree {
  const result = new Map(tree);
  for (const { path, type, opaque, mtime } of changes) {
    if (type !== 'directory' || opaque) {
      for (const old of tree.keys()) if (old === path || old.startsWith(`${path}/`)) result.delete(old);
    }
    if (type !== 'whiteout') result.set(path, `${type} ${mtime}`);
  }
  return result;
}

function changeSet(depth: number, prefix = ''): fc.Arbitrary<Change[]> {
  const named = (path: string) =>
    fc
      .tuple(fc.nat(5), fc.nat(), depth > 0 ? changeSet(depth - 1, `${path}/`) : fc.constant([]))
      .map(([kind, mtime, inner]) => {
        if (kind === 0) return [];
        if (kind <= 2) return [item(path, kind === 1 ? 'file' : 'whiteout', { mtime }).entry];
        return [item(path, 'directory', { mtime, opaque: kind === 3 }).entry, ...inner];
      });
  return fc.tuple(named(`${prefix}a`), named(`${prefix}a.b`)).map((parts) => parts.flat().sort(byPath));
}

test('a squashed set does what its parts do, and needs no opaque folder when the image is known', () => {
  fc.assert(
    fc.property(changeSet(2), fc.array(changeSet(2), { maxLength: 4 }), (base, sets) => {
      const image = apply(new Map(), base);
      const expected = sets.reduce(apply, image);
      expect(apply(image, squash(sets))).toEqual(expected);

      const exact = squash(sets, (folder) => [...image.keys()].filter((path) => parentOf(path) === folder).map(nameOf));
      expect(apply(image, exact)).toEqual(expected);
      expect(exact.map(({ path }) => path)).toEqual([...new Set(exact.map(({ path }) => path))].sort());
      expect(exact.filter(({ opaque, type, path }) => opaque || (type === 'whiteout' && !image.has(path)))).toEqual([]);
    }),
    { seed: 7, numRuns: 400 },
  );
});
