import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { closeSync, constants, linkSync, openSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { getAttributeSync, listAttributesSync, setAttributeSync } from '@napi-rs/xattr';
import { fromBytePath, toBytePath, type Entry } from '../../oci/entry.ts';
import { inUserNamespace } from './host.ts';

type Marks = Pick<Entry, 'xattrs' | 'opaque'>;

/** These describe this machine or its overlays, not the file. An image must not be able to set them. */
const HOST_ATTRIBUTE = /^((trusted|user)\.overlay\.|security\.(selinux|ima|evm)$)/;

/** Reads and writes extended attributes, and the overlay's mark on an opaque directory. No symlink is followed. */
export class Xattrs {
  private readonly opaqueName = `${inUserNamespace() ? 'user' : 'trusted'}.overlay.opaque`;

  /** `scratch` is a folder on the files' filesystem. */
  constructor(private readonly scratch: () => string) {}

  read(file: Buffer, isDirectory: boolean): Marks {
    return this.named(file, isDirectory, (path) => {
      const names = listAttributesSync(path);
      if (names.length === 0) return {};
      const own = names
        .filter((name) => !HOST_ATTRIBUTE.test(name))
        .sort()
        .map((name) => [toBytePath(name), getAttributeSync(path, name) ?? Buffer.alloc(0)] as const);
      const opaque = names.includes(this.opaqueName) && getAttributeSync(path, this.opaqueName)?.toString() === 'y';
      return { ...(own.length > 0 && { xattrs: Object.fromEntries(own) }), ...(opaque && { opaque }) };
    });
  }

  write(file: Buffer, { type, xattrs, opaque }: Entry): void {
    if (!xattrs && !opaque) return;
    this.named(file, type === 'directory', (path) => {
      if (opaque) setAttributeSync(path, this.opaqueName, 'y');
      for (const [name, value] of Object.entries(xattrs ?? {})) {
        if (!HOST_ATTRIBUTE.test(name) && canHold(type, name)) setAttributeSync(path, fromBytePath(name), value);
      }
    });
  }

  /** The xattr library takes only UTF-8, so a file with another kind of name gets a second one for a moment. */
  private named<T>(file: Buffer, isDirectory: boolean, use: (path: string) => T): T {
    if (isUtf8(file)) return use(file.toString());
    if (isDirectory) {
      const fd = openSync(file, constants.O_DIRECTORY | constants.O_NOFOLLOW);
      try {
        return use(`/proc/self/fd/${fd}/.`);
      } finally {
        closeSync(fd);
      }
    }
    const alias = join(this.scratch(), randomUUID());
    linkSync(file, alias);
    try {
      return use(alias);
    } finally {
      unlinkSync(alias);
    }
  }
}

/** Images carry attributes that Linux has no place for, such as macOS's. */
function canHold(type: Entry['type'], name: string): boolean {
  if (name.startsWith('user.')) return type === 'file' || type === 'directory';
  if (name.startsWith('system.posix_acl_')) return type !== 'symlink';
  return name === 'security.capability' || (/^(trusted|security)\./.test(name) && !inUserNamespace());
}
