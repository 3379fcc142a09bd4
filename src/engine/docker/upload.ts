import { lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { Readable } from 'node:stream';
import type Dockerode from 'dockerode';
import { whiteout } from '../../oci/changes.ts';
import { toBytePath, type Change, type Entry } from '../../oci/entry.ts';
import type { TarItem } from '../../oci/tar/format.ts';
import { writeTar, type TarSource } from '../../oci/tar/write.ts';

/** Unpacks entries in a folder of a container, running or not. */
export async function upload(
  container: Dockerode.Container,
  folder: string,
  entries: TarSource,
  signal: AbortSignal,
): Promise<void> {
  const archive = Readable.from(writeTar(entries, signal), { objectMode: false });
  // Podman would otherwise give every file to the container's user.
  const options = { path: folder, copyUIDGID: false, abortSignal: signal };
  await container.putArchive(archive, options);
}

/** An entry that root owns. */
export function entryAt(path: string, type: Entry['type'], more: Partial<Entry> = {}): Entry {
  return { ...whiteout(path), type, mode: type === 'file' ? 0o644 : 0o755, ...more };
}

export function fileItem(path: string, content: Buffer): TarItem {
  return { entry: entryAt(path, 'file', { size: content.length }), body: [content] };
}

/** A host folder's files, folders and links, given to root and placed at `path`. */
export function* folderEntries(source: string, path: string): Generator<Change> {
  function* visit(file: string, at: string): Generator<Change> {
    const name = Buffer.from(file, 'latin1');
    const stats = lstatSync(name);
    const common = { mode: stats.mode & 0o7777, mtime: Math.floor(stats.mtimeMs / 1000) };
    if (stats.isFile()) {
      yield { ...entryAt(at, 'file', { ...common, size: stats.size }), content: { file, offset: 0 } };
    } else if (stats.isSymbolicLink()) {
      yield entryAt(at, 'symlink', { ...common, link: readlinkSync(name, 'latin1') });
    } else if (stats.isDirectory()) {
      yield entryAt(at, 'directory', common);
      for (const child of readdirSync(name, 'latin1').sort()) yield* visit(`${file}/${child}`, `${at}/${child}`);
    }
  }
  // The dot follows a source that is itself a link.
  yield* visit(`${toBytePath(source)}/.`, path);
}
