import { MachineError } from '../../errors.ts';
import type { Entry } from '../entry.ts';

export const BLOCK = 512;
export const WHITEOUT_PREFIX = '.wh.';
export const OPAQUE_MARKER = '.wh..wh..opq';
export const XATTR_PREFIX = 'SCHILY.xattr.';

export const TYPE_FLAGS = {
  file: '0',
  hardlink: '1',
  symlink: '2',
  character: '3',
  block: '4',
  directory: '5',
  fifo: '6',
} as const;

/** An entry and its content. The body can be read once, and only until the next item is asked for. */
export interface TarItem {
  readonly entry: Entry;
  readonly body: AsyncIterable<Buffer> | Iterable<Buffer>;
}

export class TarError extends MachineError {
  constructor(problem: string) {
    super(`cannot read a tar archive: ${problem}`, { hint: 'Fetch or make the image again, or use another.' });
  }
}

export function paddingAfter(size: number): number {
  return (BLOCK - (size % BLOCK)) % BLOCK;
}
