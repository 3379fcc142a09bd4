import { execFileSync } from 'node:child_process';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FailedError } from '../../../src/errors.ts';
import type { Entry } from '../../../src/oci/entry.ts';
import { TarError, type TarItem } from '../../../src/oci/tar/format.ts';
import { decodePax, encodePax } from '../../../src/oci/tar/pax.ts';
import { readTar } from '../../../src/oci/tar/read.ts';
import { writeTar } from '../../../src/oci/tar/write.ts';
import { folderWith } from '../../support/bake.ts';
import { file, folder, item, symlink } from '../../support/entries.ts';

const seed = 20_240_229;
const pack = (items: readonly TarItem[]) => buffer(writeTar(items));

async function unpack(archive: Buffer, chunkSize = Infinity) {
  const chunks = function* () {
    for (let at = 0; at < archive.length; at += chunkSize) yield archive.subarray(at, at + chunkSize);
  };
  const items: { entry: Entry; body: Buffer[] }[] = [];
  for await (const { entry, body } of readTar(chunks())) {
    const content = await buffer(body);
    items.push({ entry, body: entry.type === 'file' ? [content] : [] });
  }
  return items;
}

function gnuList(archive: Buffer) {
  const args = ['-tv', '--numeric-owner', '--full-time', '--utc', '--quoting-style=literal'];
  const listing = execFileSync('tar', args, { input: archive, env: { ...process.env, LC_ALL: 'C' } });
  return listing.toString('latin1').replace(/ +/g, ' ').split('\n').slice(0, -1);
}

function fixChecksum(archive: Buffer, at: number) {
  const block = archive.subarray(at, at + 512).fill(' ', 148, 156);
  block.write(
    `${block
      .reduce((sum, byte) => sum + byte, 0)
      .toString(8)
      .padStart(6, '0')}\0`,
    148,
  );
}

const bytes = fc.uint8Array({ maxLength: 700, size: 'max' }).map((array) => Buffer.from(array));
const name = fc.string({ unit: fc.constantFrom(...'ab-=\\\xe9\xff\x80'), minLength: 1, maxLength: 70, size: 'max' });
const path = fc.array(name, { minLength: 1, maxLength: 4 }).map((names) => names.join('/'));
const id = fc.oneof(fc.constantFrom(0, 262_144, 2_097_151, 2_097_152), fc.integer({ min: 0, max: 2 ** 32 - 2 }));
const attributes = fc.record(
  {
    mode: fc.integer({ min: 0, max: 0o7777 }),
    uid: id,
    gid: id,
    mtime: fc.integer({ min: -1e9, max: 2 ** 34 }),
    xattrs: fc.dictionary(fc.constantFrom('user.a', 'security.capability'), bytes, {
      minKeys: 1,
      noNullPrototype: true,
    }),
  },
  { requiredKeys: ['mode', 'uid', 'gid', 'mtime'] },
);
const anyItem = fc.tuple(path, attributes, bytes, path, fc.nat(4)).map(([at, more, content, link, kind]) => {
  return [
    file(at, content, more),
    folder(at, more),
    item(at, 'symlink', { ...more, link }),
    item(at, 'hardlink', { ...more, link }),
    item(at, 'character', { ...more, device: [4095, content.length] }),
  ][kind];
});

test('any entries are read back as they were written, in chunks of any size', () =>
  fc.assert(
    fc.asyncProperty(fc.array(anyItem, { maxLength: 4 }), fc.integer({ min: 60, max: 2000 }), async (items, size) => {
      expect(await unpack(await pack(items), size)).toEqual(items);
    }),
    { seed, numRuns: 60 },
  ));

test('GNU tar reads the same names, owners, sizes and times', async () => {
  const items = fc.sample(anyItem, { seed, numRuns: 200 });
  const expected = items.map(({ entry: { path, type, uid, gid, size, mtime, link, device } }) => {
    const time = new Date(mtime * 1000).toISOString().slice(0, 19).replace('T', ' ');
    const suffix = { directory: '/', symlink: ` -> ${link}`, hardlink: ` link to ${link}` }[type as string] ?? '';
    return `${uid}/${gid} ${device ?? size} ${time} ${path}${suffix}`;
  });
  expect(gnuList(await pack(items)).map((line) => line.slice(line.indexOf(' ') + 1))).toEqual(expected);
});

test.each(['gnu', 'posix', 'ustar'])("GNU tar's %s format is read", async (format) => {
  const long = `${'d'.repeat(90)}/${'f'.repeat(90)}`;
  const [uid, mtime, link] = format === 'ustar' ? [1000, 5, 'short'] : [3_000_000, -5, long];
  const cwd = folderWith({ [long]: 'content' });
  execFileSync('ln', ['-s', link, 'link'], { cwd });
  const options = [`--format=${format}`, `--owner=:${uid}`, '--group=:7', `--mtime=@${mtime}`, '--mode=0'];
  const common = { uid, gid: 7, mtime, mode: 0 };
  expect(
    await unpack(execFileSync('tar', ['-c', ...options, '--no-recursion', '.', `./${long}`, 'link'], { cwd })),
  ).toEqual([file(long, 'content', common), item('link', 'symlink', { ...common, link })]);
});

test('a file of 8 GB or more has its size in an extended header', async () => {
  const zeros = function* () {
    for (;;) yield Buffer.alloc(1 << 20);
  };
  const first = await writeTar([{ ...item('big', 'file', { size: 2 ** 33 }), body: zeros() }]).next();
  expect((await readTar([first.value]).next()).value.entry.size).toBe(2 ** 33);
});

test('whiteouts and opaque folders take the form that OCI gives them', async () => {
  const archive = await pack([folder('a', { opaque: true, uid: 5 }), item('a/gone', 'whiteout')]);
  expect(gnuList(archive).map((line) => line.split(' ').at(-1))).toEqual(['a/', 'a/.wh..wh..opq', 'a/.wh.gone']);
  expect((await unpack(archive)).map(({ entry }) => entry)).toMatchObject([
    { path: 'a', type: 'directory' },
    { path: 'a', type: 'directory', opaque: true, uid: 5 },
    { path: 'a/gone', type: 'whiteout' },
  ]);
});

test('what a layer cannot hold is refused', async () => {
  await expect(pack([file('a/.wh.b')])).rejects.toThrow(FailedError);
  await expect(pack([file('a', '', { xattrs: { 'user.a=b': Buffer.alloc(1) } })])).rejects.toThrow(FailedError);
  await expect(pack([file('a', 'abc', { size: 4 })])).rejects.toThrow('/a has 3 bytes, where 4 were expected');
});

test('names are normalised', async () => {
  expect((await unpack(await pack([file('/a//./b'), folder('./')]))).map(({ entry }) => entry.path)).toEqual(['a/b']);
});

test.each<[string, TarItem]>([
  ['leads outside', file('a/../../b')],
  ['leads outside', item('a', 'hardlink', { link: '../b' })],
  ['names no file', item('a/..', 'whiteout')],
  ['is the root', symlink('.', '/etc')],
  ['holds a NUL', file(`${'a'.repeat(100)}\0b`)],
  ['longer than 4095', file('a'.repeat(4096))],
  ['impossible uid', file('a', '', { uid: -1 })],
  ['larger than 1048576', file('a', '', { xattrs: { 'user.a': Buffer.alloc(1 << 20) } })],
])('an archive is refused: %s', async (problem, bad) => {
  await expect(unpack(await pack([bad]))).rejects.toThrow(problem);
});

test('an archive that is cut short is refused, unless only padding is missing', async () => {
  const archive = await pack([file('a', 'content')]);
  for (const end of [100, 512, 515]) await expect(unpack(archive.subarray(0, end))).rejects.toThrow('ends too soon');
  expect(await unpack(archive.subarray(0, 519))).toEqual([file('a', 'content')]);
});

test('a PAX record counts the digits of its own length', () => {
  for (let length = 0; length < 1010; length++) {
    const records = new Map([['k', 'v'.repeat(length)]]);
    const encoded = encodePax(records);
    expect(parseInt(encoded.toString())).toBe(encoded.length);
    expect(decodePax(encoded).get('k')?.length).toBe(length);
  }
});

test('damaged headers give a TarError or sound entries, and nothing else', async () => {
  const sound = await pack([file('n'.repeat(120), 'x', { uid: 3_000_000 }), symlink('l', 't'), item('w', 'whiteout')]);
  const byte = fc.oneof(
    fc.nat(255),
    fc.constantFrom(...Buffer.from('./0179 xgLKS-\0\n=')),
    fc.constantFrom(0x80, 0xff),
  );
  const place = fc.oneof(fc.nat(3), fc.constantFrom(100, 108, 116, 124, 136, 156, 157), fc.nat(160));
  const edits = fc.array(fc.tuple(fc.nat(5), place, byte), { minLength: 1, maxLength: 5 });
  await fc.assert(
    fc.asyncProperty(edits, async (chosen) => {
      const archive = Buffer.from(sound);
      for (const [block, offset, value] of chosen) archive[block * 512 + offset] = value;
      for (const block of [0, 2, 4, 5]) fixChecksum(archive, block * 512);
      const items = await unpack(archive).catch((error) => (error instanceof TarError ? [] : Promise.reject(error)));
      return items.every(
        ({ entry }) =>
          entry.path.split('/').every((part) => !['', '.', '..'].includes(part)) &&
          [entry.size, entry.uid, entry.gid, entry.mode].every((number) => Number.isSafeInteger(number) && number >= 0),
      );
    }),
    { seed, numRuns: 1000 },
  );
});
