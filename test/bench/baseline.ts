import { existsSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** What a folder held after the one-off set-up, so that a cold round can start from exactly that. */
export class Baseline {
  private readonly file: string;

  /** `whole` says which folders are kept or removed as one, and never looked into. */
  constructor(
    private readonly folder: string,
    private readonly whole: (path: string) => boolean = () => false,
  ) {
    this.file = `${folder}.baseline.json`;
  }

  record() {
    writeFileSync(this.file, JSON.stringify([...this.paths('')]));
  }

  restore() {
    const kept = new Set(existsSync(this.file) ? JSON.parse(readFileSync(this.file, 'utf8')) : []);
    const added = [...this.paths('')].filter((path) => !kept.has(path));
    for (const path of added) rmSync(join(this.folder, path), { recursive: true, force: true });
  }

  private *paths(under: string): Generator<string> {
    if (!existsSync(this.folder)) return;
    for (const entry of readdirSync(join(this.folder, under), { withFileTypes: true })) {
      const path = join(under, entry.name);
      yield path;
      if (entry.isDirectory() && !this.whole(path)) yield* this.paths(path);
    }
  }
}
