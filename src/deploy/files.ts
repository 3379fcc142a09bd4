import { realpathSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import type Dockerode from 'dockerode';
import { entryAt, upload } from '../engine/docker/upload.ts';
import { toBytePath, type Change } from '../oci/entry.ts';
import type { TarItem } from '../oci/tar/format.ts';
import { walk } from '../salt/source-root.ts';

export type FileContent = { readonly mode?: number } & ({ readonly text: string } | { readonly source: string });

/** Files for a container, by path. They are sent through the API, since the daemon may be on another machine. */
export type FileSet = ReadonlyMap<string, FileContent>;

/** A folder's files, relative to it. Links are followed, because their targets are not in the container. */
export function filesIn(folder: string, hidden?: ReadonlySet<string>): Map<string, FileContent> {
  const files = new Map<string, FileContent>();
  for (const { path, kind } of walk({ folder, hidden })) {
    if (kind !== 'file' || path.includes('__pycache__/')) continue;
    const source = join(folder, path);
    files.set(path, { source, mode: statSync(source).mode & 0o111 ? 0o755 : 0o644 });
  }
  return files;
}

export function under(folder: string, files: FileSet): [string, FileContent][] {
  return [...files].map(([path, content]) => [posix.join(folder, path), content]);
}

/** Copies files to their absolute paths. Folders that exist keep their owner and mode. */
export function copyInto(container: Dockerode.Container, files: FileSet, signal: AbortSignal): Promise<void> {
  return upload(container, '/', tarItems(files), signal);
}

/** Each is stamped with the present, since Salt takes a file with an unchanged time for unchanged. */
function* tarItems(files: FileSet): Generator<TarItem | Change> {
  const mtime = Math.floor(Date.now() / 1000);
  for (const [path, file] of files) {
    const entry = entryAt(toBytePath(path.slice(1)), 'file', { mode: file.mode ?? 0o644, mtime });
    if ('text' in file) {
      yield { entry: { ...entry, size: Buffer.byteLength(file.text) }, body: [Buffer.from(file.text)] };
    } else {
      const content = { file: toBytePath(realpathSync(file.source)), offset: 0 };
      yield { ...entry, size: statSync(file.source).size, content };
    }
  }
}
