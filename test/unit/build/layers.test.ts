import fc from 'fast-check';
import { expect, test } from 'vitest';
import { filterChanges } from '../../../src/build/filter.ts';
import { bulkParts, restOf } from '../../../src/build/split.ts';
import type { Change } from '../../../src/oci/entry.ts';

function change(path: string, more: Partial<Change> = {}): Change {
  const type = path.endsWith('/') ? 'directory' : 'file';
  return { path: path.replace(/\/$/, ''), type, mode: 0o755, uid: 0, gid: 0, mtime: 0, size: 1, ...more };
}

const pathsOf = (changes: readonly Change[]) => changes.map(({ path }) => path);

test('the filter drops leftovers, and keeps folders and whatever a state manages or the recipe keeps', () => {
  const kept = [
    'run/sshd/',
    'tmp/ü/',
    'tmp/ü/managed',
    'var/log/app/',
    'var/lib/apt/lists/partial/',
    'run/kept/x',
    'etc/app.pid',
  ];
  const dropped = [
    'run/sshd.pid',
    'tmp/build/',
    'tmp/ü/other',
    'var/log/dpkg.log',
    'var/lib/apt/lists/a',
    '.bake/x',
    'etc/lent/x',
  ];
  const latin1 = (path: string) => Buffer.from(path).toString('latin1');
  const changes = [...kept, ...dropped].map((path) => change(latin1(path)));
  const filtered = filterChanges(changes, { managed: ['/tmp/ü/managed'], omit: ['/etc/lent'] }, ['/run/kept/']);
  expect(filtered).toEqual(changes.slice(0, kept.length));
});

test("a daemon's own log stays, empty", () => {
  const [log] = filterChanges([change('var/log/redis.log', { uid: 101, size: 99 })], { managed: [], omit: [] }, []);
  expect(log).toMatchObject({ uid: 101, size: 0 });
});

test("an install's layer leaves out what states wrote, and files with a name outside it", () => {
  const installed = { snapshot: 'a', size: 5 << 20 };
  const changes = [
    change('etc/', installed),
    change('etc/twin', { ...installed, inode: '7' }),
    change('usr/'),
    change('usr/big', installed),
    change('usr/later'),
    change('usr/twin', { ...installed, inode: '7' }),
  ];
  expect(bulkParts(changes).map(pathsOf)).toEqual([['usr', 'usr/big']]);
});

test('the parts of any changes hold every file once, and each file with its folders', () => {
  const file = fc.record({
    folder: fc.constantFrom('usr', 'usr/lib', 'opt', 'etc'),
    snapshot: fc.constantFrom('a', 'b', undefined),
    size: fc.constantFrom(1, 3 << 20),
  });
  fc.assert(
    fc.property(fc.array(file), (files) => {
      const folders = ['etc/', 'opt/', 'usr/', 'usr/lib/'].map((path) => change(path, { snapshot: 'a' }));
      const changes = [...folders, ...files.map(({ folder, ...more }, n) => change(`${folder}/${n}`, more))];
      const bulk = bulkParts(changes);
      const parts = [...bulk, restOf(changes, bulk)];
      expect(new Set(parts.flat())).toEqual(new Set(changes));
      expect(parts.flat().filter(({ type }) => type === 'file')).toHaveLength(files.length);
      for (const paths of parts.map(pathsOf)) {
        for (const path of paths.filter((name) => name.includes('/')))
          expect(paths).toContain(path.replace(/\/[^/]*$/, ''));
      }
    }),
    { seed: 4 },
  );
});
