import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { MachineError, hasCode } from '../../errors.ts';
import { fromBytePath, type Change, type Entry } from '../../oci/entry.ts';
import type { TarItem } from '../../oci/tar/format.ts';
import { findProgram } from '../programs.ts';
import { inUserNamespace } from './host.ts';
import type { Xattrs } from './xattrs.ts';

const COPY_MODE = fs.constants.COPYFILE_EXCL | fs.constants.COPYFILE_FICLONE;
const WORTH_A_THREAD = 1 << 20;

/** Makes single files. The caller vouches that the path is free, and that no parent of it is a symlink. */
export class Creator {
  /** `scratch` is an empty folder on the same filesystem. */
  constructor(
    private readonly scratch: string,
    private readonly xattrs: Xattrs,
  ) {}

  /** A user namespace may not make devices. Containers get a /dev of their own anyway. */
  canMake({ type }: Entry): boolean {
    return !((type === 'character' || type === 'block') && inUserNamespace());
  }

  /** Anything but a directory or a hard link. */
  async make(file: Buffer, { entry, body }: TarItem): Promise<void> {
    if (entry.type === 'whiteout') return this.whiteout(file);
    const { content }: Change = entry;
    if (content?.offset === 0) {
      // In the kernel, which on some filesystems copies no data at all.
      const copy = [Buffer.from(content.file, 'latin1'), file, COPY_MODE] as const;
      if (entry.size > WORTH_A_THREAD) await fs.promises.copyFile(...copy);
      else fs.copyFileSync(...copy);
    } else if (entry.type === 'file') {
      const fd = fs.openSync(file, 'wx', 0o600);
      try {
        for await (const piece of body) fs.writeFileSync(fd, piece);
      } finally {
        fs.closeSync(fd);
      }
    } else if (entry.type === 'symlink') {
      fs.symlinkSync(Buffer.from(entry.link ?? '', 'latin1'), file);
    } else {
      const kind = entry.type === 'fifo' ? ['p'] : [entry.type === 'block' ? 'b' : 'c', ...(entry.device ?? [])];
      fs.renameSync(this.mknod('node', kind), file);
    }
    this.setAttributes(file, entry);
  }

  /** The owner comes first, since changing it clears setuid bits and file capabilities. */
  setAttributes(file: Buffer, entry: Entry): void {
    try {
      fs.lchownSync(file, entry.uid, entry.gid);
    } catch (cause) {
      if (!hasCode(cause, 'EINVAL')) throw cause;
      throw new MachineError(`/${fromBytePath(entry.path)} belongs to ${entry.uid}:${entry.gid}, beyond your ids`, {
        hint: 'Widen your ranges in /etc/subuid and /etc/subgid, or run bake as root.',
        cause,
      });
    }
    if (entry.type !== 'symlink') fs.chmodSync(file, entry.mode);
    this.xattrs.write(file, entry);
    const time = new Date(entry.mtime * 1000);
    fs.lutimesSync(file, time, time);
  }

  /** Whiteouts share an inode, as the kernel's own do, so that thousands need no more than one process. */
  private whiteout(file: Buffer): void {
    const shared = join(this.scratch, 'whiteout');
    try {
      fs.linkSync(shared, file);
    } catch (error) {
      if (!hasCode(error, 'ENOENT', 'EMLINK')) throw error;
      fs.rmSync(shared, { force: true });
      fs.linkSync(this.mknod('whiteout', ['c', 0, 0]), file);
    }
  }

  /** Node has no mknod, and cannot pass a program a name that is not UTF-8. */
  private mknod(name: string, kind: readonly (string | number)[]): string {
    const path = join(this.scratch, name);
    execFileSync(findProgram('mknod'), ['-m', '0', '--', path, ...kind.map(String)], { stdio: 'pipe' });
    return path;
  }
}
