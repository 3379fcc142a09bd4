import { TarError } from './format.ts';

/** Reads exact amounts from a stream of chunks of any size. */
export class ByteReader {
  position = 0;
  private rest: Buffer = Buffer.alloc(0);
  private readonly chunks: AsyncGenerator<Buffer>;

  constructor(source: AsyncIterable<Buffer> | Iterable<Buffer>) {
    this.chunks = (async function* () {
      yield* source;
    })();
  }

  async atEnd(): Promise<boolean> {
    while (this.rest.length === 0) {
      const next = await this.chunks.next();
      if (next.done) return true;
      this.rest = next.value;
    }
    return false;
  }

  /** At least one byte, and at most `limit`. */
  async some(limit: number): Promise<Buffer> {
    if (this.rest.length === 0 && (await this.atEnd())) throw new TarError('it ends too soon');
    const piece = this.rest.subarray(0, limit);
    this.rest = this.rest.subarray(piece.length);
    this.position += piece.length;
    return piece;
  }

  async exactly(count: number): Promise<Buffer> {
    const end = this.position + count;
    const pieces: Buffer[] = [];
    while (this.position < end) pieces.push(await this.some(end - this.position));
    return pieces.length === 1 && pieces[0] ? pieces[0] : Buffer.concat(pieces);
  }

  async *until(position: number): AsyncGenerator<Buffer> {
    while (this.position < position) yield await this.some(position - this.position);
  }

  async skipTo(position: number): Promise<void> {
    while (this.position < position) await this.some(position - this.position);
  }

  /** Reads to the end, where a source checks its digest. */
  async drain(): Promise<void> {
    while (!(await this.atEnd())) await this.some(Infinity);
  }

  async close(): Promise<void> {
    await this.chunks.return(undefined);
  }
}
