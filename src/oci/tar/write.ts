import { setImmediate as nextTurn } from 'node:timers/promises';
import { FailedError, MachineError } from '../../errors.ts';
import { Blocks, CHUNK_SIZE } from '../blocks.ts';
import { readContent } from '../changes.ts';
import { fromBytePath, type Change, type Entry } from '../entry.ts';
import {
  BLOCK,
  OPAQUE_MARKER,
  TYPE_FLAGS,
  WHITEOUT_PREFIX,
  XATTR_PREFIX,
  paddingAfter,
  type TarItem,
} from './format.ts';
import { NAME_LENGTH, encodeHeader, fitsHeader, type Header } from './header.ts';
import { childOf, nameOf, parentOf } from './path.ts';
import { encodePax, type PaxRecords } from './pax.ts';

/** Changes sorted by path, or items such as `readTar` gives. */
export type TarSource = Iterable<Change | TarItem> | AsyncIterable<Change | TarItem>;

const ZEROS = Buffer.alloc(2 * BLOCK);
const EMPTY: Header = { name: '', flag: '0', mode: 0, uid: 0, gid: 0, size: 0, mtime: 0, link: '', major: 0, minor: 0 };

/** A PAX archive with whiteouts encoded, in `blocks`. Its bytes depend on nothing but the entries. */
export async function* writeTar(
  source: TarSource,
  signal?: AbortSignal,
  blocks = new Blocks(),
): AsyncGenerator<Buffer> {
  const scratch = Buffer.allocUnsafe(CHUNK_SIZE);
  const firstNames = new Map<string, string>();
  const ready: Buffer[] = [];
  const add = (piece: Buffer): unknown => ready.push(...blocks.add(piece));
  async function* flush(): AsyncGenerator<Buffer> {
    yield* ready.splice(0);
    // Files are read with blocking calls, which are several times faster, so let other work run.
    await nextTurn();
    signal?.throwIfAborted();
  }

  for await (const next of source) {
    const { entry, body } = 'entry' in next ? next : toItem(next, firstNames, scratch);
    headersOf(entry).forEach(add);
    if (entry.type === 'file') {
      let size = 0;
      for await (const piece of body) {
        size += piece.length;
        add(piece);
        if (ready.length > 0) yield* flush();
      }
      if (size !== entry.size) {
        throw new MachineError(`/${fromBytePath(entry.path)} has ${size} bytes, where ${entry.size} were expected`);
      }
      add(ZEROS.subarray(0, paddingAfter(size)));
    }
    if (ready.length > 0) yield* flush();
  }
  add(ZEROS);
  yield* [...ready, ...blocks.end()];
}

/** Changes as a reader of their archive would get them. */
export function* itemsOf(changes: Iterable<Change>): Generator<TarItem> {
  const firstNames = new Map<string, string>();
  for (const change of changes) yield toItem(change, firstNames);
}

function toItem(change: Change, firstNames: Map<string, string>, scratch?: Buffer): TarItem {
  if (change.inode !== undefined) {
    const link = firstNames.get(change.inode);
    if (link !== undefined) return { entry: { ...change, type: 'hardlink', link }, body: [] };
    firstNames.set(change.inode, change.path);
  }
  return { entry: change, body: readContent(change, scratch) };
}

function headersOf(entry: Entry): Buffer[] {
  const { path, type, mode, uid, gid, mtime, link = '', device: [major, minor] = [0, 0] } = entry;
  if (nameOf(path).startsWith(WHITEOUT_PREFIX)) {
    throw new FailedError(
      `/${fromBytePath(path)} cannot be in an image: a name that starts with .wh. means a deletion`,
      {
        hint: 'Rename or remove the file.',
      },
    );
  }
  if (type === 'whiteout') return extended({ ...EMPTY, name: childOf(parentOf(path), WHITEOUT_PREFIX + nameOf(path)) });
  const name = type === 'directory' ? `${path || '.'}/` : path;
  const size = type === 'file' ? entry.size : 0;
  return [
    ...extended({ name, flag: TYPE_FLAGS[type], mode, uid, gid, size, mtime, link, major, minor }, entry.xattrs),
    ...(entry.opaque ? extended({ ...EMPTY, name: childOf(path, OPAQUE_MARKER) }) : []),
  ];
}

/** A header, after a PAX header for whatever it cannot hold. */
function extended(header: Header, xattrs: Entry['xattrs'] = {}): Buffer[] {
  const records: PaxRecords = new Map();
  if (header.name.length > NAME_LENGTH) records.set('path', header.name);
  if (header.link.length > NAME_LENGTH) records.set('linkpath', header.link);
  for (const key of ['uid', 'gid', 'size', 'mtime'] as const) {
    if (!fitsHeader(key, header[key])) records.set(key, String(header[key]));
  }
  for (const [name, value] of Object.entries(xattrs).sort(([a], [b]) => (a < b ? -1 : 1))) {
    if (name.includes('=')) {
      throw new FailedError(
        `/${fromBytePath(header.name)} has the attribute ${name}, and a layer cannot hold its "="`,
        {
          hint: 'Rename or remove the attribute.',
        },
      );
    }
    records.set(XATTR_PREFIX + name, value.toString('latin1'));
  }
  if (records.size === 0) return [encodeHeader(header)];
  const pax = encodePax(records);
  const paxHeader = encodeHeader({ ...EMPTY, name: 'PaxHeader', flag: 'x', size: pax.length });
  return [paxHeader, pax, ZEROS.subarray(0, paddingAfter(pax.length)), encodeHeader(header)];
}
