import { createWriteStream, createReadStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { byPath } from '../../oci/changes.ts';
import { toBytePath, type Change } from '../../oci/entry.ts';
import { readTar } from '../../oci/tar/read.ts';

/** Writes a tar stream to a file, and gives its entries as changes whose content is in that file. */
export async function spoolTar(tar: AsyncIterable<Buffer>, file: string, signal?: AbortSignal): Promise<Change[]> {
  await pipeline(tar, createWriteStream(file), { signal });
  const changes = new Map<string, Change>();
  for await (const { entry, offset } of readTar(createReadStream(file, { highWaterMark: 1 << 20 }))) {
    const target = entry.type === 'hardlink' ? changes.get(entry.link ?? '') : undefined;
    if (target) {
      const shared = { ...target, inode: target.inode ?? `${file}:${target.path}` };
      changes.set(target.path, shared).set(entry.path, { ...shared, path: entry.path });
    } else {
      const content = { file: toBytePath(file), offset };
      changes.set(entry.path, entry.type === 'file' ? { ...entry, content } : entry);
    }
  }
  return [...changes.values()].sort(byPath);
}
