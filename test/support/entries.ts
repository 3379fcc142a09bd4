// Short ways to spell out a layer's entries.
import type { Entry } from '../../src/oci/entry.ts';
import type { TarItem } from '../../src/oci/tar/format.ts';

export function item(path: string, type: Entry['type'], more: Partial<Entry> = {}): TarItem {
  return { entry: { path, type, mode: 0o644, uid: 0, gid: 0, mtime: 1_700_000_000, size: 0, ...more }, body: [] };
}

export function file(path: string, content: string | Buffer = '', more: Partial<Entry> = {}): TarItem {
  const bytes = Buffer.from(content);
  return { ...item(path, 'file', { size: bytes.length, ...more }), body: [bytes] };
}

export function folder(path: string, more: Partial<Entry> = {}): TarItem {
  return item(path, 'directory', { mode: 0o755, ...more });
}

export function symlink(path: string, link: string): TarItem {
  return item(path, 'symlink', { mode: 0o777, link });
}
