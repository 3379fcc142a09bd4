import type { Entry } from '../entry.ts';
import { ByteReader } from './byte-reader.ts';
import { BLOCK, OPAQUE_MARKER, TYPE_FLAGS, TarError, WHITEOUT_PREFIX, XATTR_PREFIX, paddingAfter } from './format.ts';
import { decodeHeader, textField, type Header } from './header.ts';
import { checkedName, childOf, entryPath, nameOf, parentOf } from './path.ts';
import { decodePax, type PaxRecords } from './pax.ts';

export interface ReadItem {
  readonly entry: Entry;
  /** Readable once, until the next item is asked for. It need not be read. */
  readonly body: AsyncIterable<Buffer>;
  /** Where the body starts in the archive. */
  readonly offset: number;
}

/** For all the extended headers of one entry together. */
const EXTENSION_LIMIT = 1 << 20;
const LARGEST_ID = 2 ** 32 - 2;
const END = Buffer.alloc(BLOCK);
const GNU_NAMES: Readonly<Record<string, string>> = { L: 'path', K: 'linkpath' };
const TYPES = new Map<string, Entry['type']>([
  ...Object.entries(TYPE_FLAGS).map(([type, flag]) => [flag, type as Entry['type']] as const),
  ['', 'file'],
  ['7', 'file'],
]);

/**
 * Reads a ustar, PAX or GNU archive, with whiteouts decoded. An opaque marker comes as its directory's
 * entry, a second time, with `opaque` set. The root has an entry only in that case.
 */
export async function* readTar(chunks: AsyncIterable<Buffer> | Iterable<Buffer>): AsyncGenerator<ReadItem> {
  const reader = new ByteReader(chunks);
  const directories = new Map<string, Entry>();
  try {
    for (let stored = await nextEntry(reader); stored; stored = await nextEntry(reader)) {
      const entry = decodeWhiteout(stored, directories);
      const offset = reader.position;
      if (entry.type === 'directory') directories.set(entry.path, entry);
      if (entry.path || entry.opaque) yield { entry, body: reader.until(offset + entry.size), offset };
      await reader.skipTo(offset + stored.size);
      // Some writers, such as umoci, end an archive with its last file's last byte.
      if (!(await reader.atEnd())) await reader.skipTo(reader.position + paddingAfter(stored.size));
    }
    await reader.drain();
  } finally {
    await reader.close();
  }
}

async function nextEntry(reader: ByteReader): Promise<Entry | undefined> {
  const start = reader.position;
  const records: PaxRecords = new Map();
  if (await reader.atEnd()) return undefined;
  for (;;) {
    const block = await reader.exactly(BLOCK);
    if (block.equals(END)) return undefined;
    const header = decodeHeader(block);
    if (!['x', 'g', 'L', 'K'].includes(header.flag)) return toEntry(header, records);
    if (header.size < 0 || reader.position - start + header.size > EXTENSION_LIMIT) {
      throw new TarError(`an entry's extended headers are larger than ${EXTENSION_LIMIT} bytes`);
    }
    const data = (await reader.exactly(header.size + paddingAfter(header.size))).subarray(0, header.size);
    const gnuName = GNU_NAMES[header.flag];
    if (gnuName) records.set(gnuName, textField(data));
    // Container runtimes ignore global headers.
    else if (header.flag === 'x') for (const [key, value] of decodePax(data)) records.set(key, value);
  }
}

function toEntry(header: Header, records: PaxRecords): Entry {
  const name = records.get('path') || header.name;
  const path = entryPath(name);
  const refuse = (problem: string): TarError => new TarError(`${JSON.stringify(name)} ${problem}`);
  const number = (key: 'uid' | 'gid' | 'size' | 'mtime', least: number, most: number): number => {
    const value = Math.floor(Number(records.get(key) || header[key]));
    if (!(value >= least && value <= most)) throw refuse(`has an impossible ${key}`);
    return value;
  };

  const type = header.flag === '' && name.endsWith('/') ? 'directory' : TYPES.get(header.flag);
  if (header.flag === 'S' || [...records.keys()].some((key) => key.startsWith('GNU.sparse.'))) {
    throw refuse('is stored as a sparse file, which a layer must not hold');
  }
  if (!type) throw refuse(`has the unknown type ${JSON.stringify(header.flag)}`);
  if (!path && type !== 'directory') throw refuse('is the root, and not a directory');
  const link = records.get('linkpath') || header.link;
  const xattrs = [...records]
    .filter(([key]) => key.startsWith(XATTR_PREFIX))
    .map(([key, value]) => [key.slice(XATTR_PREFIX.length), Buffer.from(value, 'latin1')] as const);
  return {
    path,
    type,
    mode: header.mode & 0o7777,
    uid: number('uid', 0, LARGEST_ID),
    gid: number('gid', 0, LARGEST_ID),
    mtime: number('mtime', Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER),
    size: type === 'file' ? number('size', 0, Number.MAX_SAFE_INTEGER) : 0,
    ...(type === 'symlink' && { link: checkedName(link) }),
    ...(type === 'hardlink' && { link: entryPath(link) }),
    ...((type === 'character' || type === 'block') && { device: [header.major, header.minor] as const }),
    ...(xattrs.length > 0 && { xattrs: Object.fromEntries(xattrs) }),
  };
}

function decodeWhiteout(entry: Entry, directories: ReadonlyMap<string, Entry>): Entry {
  const name = nameOf(entry.path);
  if (!name.startsWith(WHITEOUT_PREFIX)) return entry;
  const folder = parentOf(entry.path);
  const plain = { uid: 0, gid: 0, mtime: 0, size: 0 };
  if (name === OPAQUE_MARKER) {
    return { ...(directories.get(folder) ?? { ...plain, path: folder, type: 'directory', mode: 0o755 }), opaque: true };
  }
  const deleted = name.slice(WHITEOUT_PREFIX.length);
  if (['', '.', '..'].includes(deleted)) throw new TarError(`the whiteout ${JSON.stringify(entry.path)} names no file`);
  return { ...plain, path: childOf(folder, deleted), type: 'whiteout', mode: 0 };
}
