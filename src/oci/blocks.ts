/** Large enough that the cost of a chunk is all in its bytes. Changing it changes every layer's digest. */
export const CHUNK_SIZE = 1 << 20;

/** Cuts a stream of pieces of any size into blocks of exactly `CHUNK_SIZE`. */
export class Blocks {
  private block: Buffer | undefined;
  private filled = 0;

  /** Returns the blocks that the piece completed. */
  add(piece: Buffer): Buffer[] {
    if (this.filled === 0 && piece.length === CHUNK_SIZE) return [piece];
    const full: Buffer[] = [];
    for (let at = 0; at < piece.length;) {
      this.block ??= Buffer.allocUnsafe(CHUNK_SIZE);
      const copied = piece.copy(this.block, this.filled, at);
      at += copied;
      this.filled += copied;
      if (this.filled === CHUNK_SIZE) full.push(this.take());
    }
    return full;
  }

  /** The unfinished block, which may be empty. */
  take(): Buffer {
    const block = this.block?.subarray(0, this.filled) ?? Buffer.alloc(0);
    this.block = undefined;
    this.filled = 0;
    return block;
  }
}
