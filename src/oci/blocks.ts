/** Large enough that the cost of a chunk is all in its bytes. Changing it changes every layer's digest. */
export const CHUNK_SIZE = 1 << 20;

/** Copies a stream of pieces of any size into blocks of exactly `CHUNK_SIZE`. */
export class Blocks {
  private readonly spare: Buffer[] = [];
  private block: Buffer | undefined;
  private filled = 0;

  /** Returns the blocks that the piece completed. */
  add(piece: Buffer): Buffer[] {
    const full: Buffer[] = [];
    for (let at = 0; at < piece.length;) {
      this.block ??= this.spare.pop() ?? Buffer.allocUnsafe(CHUNK_SIZE);
      const copied = piece.copy(this.block, this.filled, at);
      at += copied;
      this.filled += copied;
      if (this.filled === CHUNK_SIZE) full.push(...this.end());
    }
    return full;
  }

  /** Returns the unfinished block, if there is one. */
  end(): Buffer[] {
    const unfinished = this.block ? [this.block.subarray(0, this.filled)] : [];
    this.block = undefined;
    this.filled = 0;
    return unfinished;
  }

  /** Takes back a block that is done with. V8 would collect its whole heap for every twenty new ones. */
  recycle(block: Buffer): void {
    this.spare.push(Buffer.from(block.buffer, 0, CHUNK_SIZE));
  }
}

/** The same bytes in blocks of `CHUNK_SIZE`, however they were cut before. */
export async function* inBlocks(pieces: AsyncIterable<Buffer> | Iterable<Buffer>): AsyncGenerator<Buffer> {
  const blocks = new Blocks();
  for await (const piece of pieces) yield* blocks.add(piece);
  yield* blocks.end();
}
