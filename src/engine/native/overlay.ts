import { chmodSync, existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { inUserNamespace } from './host.ts';

/** One overlay, by paths relative to the sandbox's folder. */
export interface OverlayMount {
  readonly target: string;
  readonly options: string;
}

/** A folder whose mode does not depend on bake's umask. */
export function makePublicFolder(path: string): string {
  if (existsSync(path)) return path;
  makePublicFolder(dirname(path));
  mkdirSync(path);
  chmodSync(path, 0o755);
  return path;
}

/**
 * The folders of a sandbox's successive overlays. Each lower layer gets a symlink with a short name, because
 * mount options have one page for all of them, and no room for a comma or a colon.
 */
export class Overlays {
  private readonly lowerNames = new Map<string, string>();
  private readonly skeleton: string;
  private count = 0;

  constructor(private readonly folder: string) {
    this.skeleton = makePublicFolder(join(folder, 'skeleton'));
  }

  /** The latest overlay's upper directory. */
  get upper(): string {
    return join(this.folder, `upper${this.count}`);
  }

  /** Mount points lie in a layer below the image, so that they are no changes and alter none of its folders. */
  addMountPoint(target: string, kind: 'file' | 'folder'): void {
    const path = join(this.skeleton, target);
    makePublicFolder(kind === 'file' ? dirname(path) : path);
    if (kind === 'file') writeFileSync(path, '');
  }

  /** Prepares an overlay with a new, empty upper directory. `lowers` is lowest first. */
  next(lowers: readonly string[]): OverlayMount {
    const n = ++this.count;
    makePublicFolder(this.upper);
    mkdirSync(join(this.folder, `work${n}`));
    const options = [
      `lowerdir=${[this.skeleton, ...lowers]
        .map((lower) => this.nameFor(lower))
        .reverse()
        .join(':')}`,
      `upperdir=upper${n},workdir=work${n}`,
      // No fsync reaches the disk, and an upper directory holds whole files under their own names.
      `volatile,index=off,metacopy=off,${inUserNamespace() ? 'userxattr' : 'redirect_dir=off'}`,
    ];
    const target = n === 1 ? 'root' : `roots/${n}`;
    mkdirSync(join(this.folder, target), { recursive: true });
    return { target, options: options.join(',') };
  }

  private nameFor(lower: string): string {
    const known = this.lowerNames.get(lower);
    if (known) return known;
    const name = String(this.lowerNames.size);
    symlinkSync(lower, join(this.folder, name));
    this.lowerNames.set(lower, name);
    return name;
  }
}
