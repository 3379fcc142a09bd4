import { chmodSync, linkSync, mkdirSync, rmSync } from 'node:fs';
import { readContent } from '../../oci/changes.ts';
import { fromBytePath, type Entry } from '../../oci/entry.ts';
import { TarError, type TarItem } from '../../oci/tar/format.ts';
import { childOf, nameOf, parentOf } from '../../oci/tar/path.ts';
import type { Creator } from './create.ts';
import { fileAt } from './scan.ts';
import { MOST_SYMLINKS, type Stack } from './stack.ts';

/** What has been written. Paths are resolved in this tree, never by the kernel, so no symlink leads outside. */
interface Node {
  entry: Entry;
  readonly parent?: Node;
  readonly children?: Map<string, Node>;
}

export interface Unpacked {
  /** The layer left out a parent folder or a link's target, so the result holds only on the same lower layers. */
  readonly usedLower: boolean;
  /** Its root is opaque, which an overlay cannot express. */
  readonly hidesLower: boolean;
}

const PLAIN_FOLDER = { type: 'directory', mode: 0o755, uid: 0, gid: 0, mtime: 0, size: 0 } as const;

/** Writes one layer into a new folder, in the form that overlayfs takes. */
export class Unpacker {
  private readonly top: Node = { entry: { ...PLAIN_FOLDER, path: '' }, children: new Map() };
  private usedLower = false;

  constructor(
    private readonly root: string,
    private readonly lower: Stack,
    private readonly creator: Creator,
  ) {}

  async unpack(items: AsyncIterable<TarItem>, signal: AbortSignal): Promise<Unpacked> {
    mkdirSync(this.root);
    chmodSync(this.root, 0o755);
    for await (const item of items) {
      signal.throwIfAborted();
      if (!item.entry.path) this.top.entry = { ...this.top.entry, opaque: true };
      else if (this.creator.canMake(item.entry)) await this.add(item);
    }
    this.finishFolders();
    return { usedLower: this.usedLower, hidesLower: this.top.entry.opaque === true };
  }

  private async add({ entry: stored, body }: TarItem): Promise<Node> {
    const source = stored.type === 'hardlink' ? await this.linkSource(stored) : undefined;
    const parent = this.folderAt(parentOf(stored.path));
    const entry = { ...(source?.entry ?? stored), path: childOf(parent.entry.path, nameOf(stored.path)) };
    const old = parent.children?.get(nameOf(entry.path));
    if (entry.type === 'directory') return this.addFolder(parent, entry);
    if (old && old === source) return old;
    // A whiteout deletes from lower layers only.
    if (old && entry.type === 'whiteout') {
      if (old.children) old.entry = { ...old.entry, opaque: true };
      return old;
    }
    const file = fileAt(this.root, entry.path);
    if (old) rmSync(file, { recursive: true });
    if (source) linkSync(fileAt(this.root, source.entry.path), file);
    else await this.creator.make(file, { entry, body });
    const node = { entry, parent };
    parent.children?.set(nameOf(entry.path), node);
    return node;
  }

  private addFolder(parent: Node, entry: Entry): Node {
    const old = parent.children?.get(nameOf(entry.path));
    if (old?.children) {
      old.entry = { ...entry, opaque: entry.opaque || old.entry.opaque };
      return old;
    }
    const file = fileAt(this.root, entry.path);
    if (old) rmSync(file);
    mkdirSync(file, 0o700);
    const node = { entry: old ? { ...entry, opaque: true } : entry, parent, children: new Map() };
    parent.children?.set(nameOf(entry.path), node);
    return node;
  }

  /** Follows symlinks as if the layer were the root, and makes missing folders like the lower layers' own. */
  private folderAt(path: string): Node {
    const names = path.split('/').reverse();
    let folder = this.top;
    let hops = 0;
    for (let name = names.pop(); name !== undefined; name = names.pop()) {
      if (name === '..') folder = folder.parent ?? folder;
      if (name === '' || name === '.' || name === '..') continue;
      const own = folder.children?.get(name);
      const found = own ? own.entry : this.findLower(folder, name);
      if (own?.children) {
        folder = own;
      } else if (found?.type === 'symlink') {
        if (++hops > MOST_SYMLINKS) throw new TarError(`the symlinks in /${fromBytePath(path)} form a loop`);
        if (found.link?.startsWith('/')) folder = this.top;
        names.push(...(found.link ?? '').split('/').reverse());
      } else if (own && own.entry.type !== 'whiteout') {
        throw new TarError(`/${fromBytePath(own.entry.path)} is used as a directory, and is a ${own.entry.type}`);
      } else {
        const like = found?.type === 'directory' ? found : PLAIN_FOLDER;
        folder = this.addFolder(folder, { ...like, path: childOf(folder.entry.path, name), opaque: false });
      }
    }
    return folder;
  }

  private findLower(folder: Node, name: string): ReturnType<Stack['find']> {
    for (let above: Node | undefined = folder; above; above = above.parent) if (above.entry.opaque) return undefined;
    this.usedLower = true;
    return this.lower.find(childOf(folder.entry.path, name));
  }

  /** A link to a lower layer's file copies that file up, as it would in a container. */
  private async linkSource({ path, link = '' }: Entry): Promise<Node> {
    const folder = this.folderAt(parentOf(link));
    const own = folder.children?.get(nameOf(link));
    if (own && !own.children && own.entry.type !== 'whiteout') return own;
    const lower = own || !link ? undefined : this.findLower(folder, nameOf(link));
    if (lower?.type === 'file') return this.add({ entry: lower, body: readContent(lower) });
    throw new TarError(`/${fromBytePath(path)} is a hard link to /${fromBytePath(link)}, which is no file`);
  }

  /** Last, since writing in a folder changes its time, and its default ACL would pass to what is written. */
  private finishFolders(): void {
    const folders = [this.top];
    for (const folder of folders) {
      for (const child of folder.children?.values() ?? []) if (child.children) folders.push(child);
      if (folder.parent) this.creator.setAttributes(fileAt(this.root, folder.entry.path), folder.entry);
    }
  }
}
