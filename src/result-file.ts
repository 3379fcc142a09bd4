import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { UsageError, messageOf } from './errors.ts';

/** Writes a file that the user named, such as a report, making its folder if need be. */
export function writeResultFile(file: string, content: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content);
  } catch (cause) {
    throw new UsageError(`cannot write ${file}: ${messageOf(cause)}`, { hint: 'Name a writable file.', cause });
  }
}
