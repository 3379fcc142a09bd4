import { PassThrough, Writable, type Duplex, type Readable } from 'node:stream';
import type { Process } from '../engine.ts';

const HEADER_SIZE = 8;
const STDOUT = 1;

export type Streams = Omit<Process, 'exited'> & {
  /** Settles when the daemon has sent all output. */
  readonly drained: Promise<void>;
};

/** Splits Docker's framed stream into pieces of stdout and stderr. A frame is never held whole. */
export async function* demultiplex(chunks: AsyncIterable<Buffer>): AsyncGenerator<{ stream: number; data: Buffer }> {
  let header = Buffer.alloc(0);
  let stream = STDOUT;
  let remaining = 0;
  for await (let chunk of chunks) {
    while (chunk.length > 0) {
      const piece = chunk.subarray(0, remaining || HEADER_SIZE - header.length);
      chunk = chunk.subarray(piece.length);
      if (remaining > 0) {
        remaining -= piece.length;
        yield { stream, data: piece };
        continue;
      }
      header = Buffer.concat([header, piece]);
      if (header.length < HEADER_SIZE) continue;
      [stream, remaining, header] = [header.readUInt8(0), header.readUInt32BE(4), Buffer.alloc(0)];
    }
  }
  if (remaining > 0 || header.length > 0) throw new Error('its output was cut short');
}

/** Waits for the reader, unlike dockerode's demuxStream. What a closed reader would have got is dropped. */
function deliver(target: PassThrough, data: Buffer): Promise<void> {
  return new Promise((resolve) => {
    if (target.destroyed || target.write(data)) return resolve();
    const resume = (): void => {
      target.off('drain', resume).off('close', resume);
      resolve();
    };
    target.on('drain', resume).on('close', resume);
  });
}

/** The three streams of an attached connection. */
export function pipedStreams(connection: Duplex): Streams {
  // As much as a pipe holds, so that a command with little to say ends whether or not it is read.
  const stdout = new PassThrough({ highWaterMark: 1 << 16 });
  const stderr = new PassThrough({ highWaterMark: 1 << 16 });
  // A command may exit without reading its input. Node would answer the failed write by dropping the unread output.
  const write = connection._write.bind(connection);
  connection._write = (chunk, encoding, done) => write(chunk, encoding, () => done());
  const stdin = new Writable({
    write: (chunk: Buffer, _encoding, done) => (connection.writable ? connection.write(chunk, () => done()) : done()),
    final(done) {
      connection.end();
      done();
    },
  });
  connection.on('error', () => undefined);
  const pump = async (): Promise<void> => {
    try {
      for await (const { stream, data } of demultiplex(connection)) {
        await deliver(stream === STDOUT ? stdout : stderr, data);
      }
    } catch (error) {
      if (!isHangUp(error)) throw error;
    } finally {
      stdout.end();
      stderr.end();
    }
  };
  return { stdin, stdout, stderr, drained: pump() };
}

/** The daemon resets a connection whose input it did not read to the end. */
function isHangUp(error: unknown): boolean {
  return ['EPIPE', 'ECONNRESET'].includes((error as NodeJS.ErrnoException).code ?? '');
}

/** Joins a connection to bake's own terminal until it ends. The streams returned carry nothing. */
export function terminalStreams(
  connection: Duplex,
  resize: (size: { h: number; w: number }) => Promise<unknown>,
): Streams {
  const { stdin, stdout } = process;
  // Resizing fails once the command has exited.
  const fit = (): void => void (stdout.isTTY && resize({ h: stdout.rows, w: stdout.columns }).catch(() => undefined));
  if (stdin.isTTY) stdin.setRawMode(true);
  stdin.pipe(connection, { end: false });
  connection.pipe(stdout, { end: false });
  stdout.on('resize', fit);
  fit();
  const drained = new Promise((resolve) => connection.on('end', resolve).on('error', resolve).on('close', resolve));
  const nothing = (): Readable => new PassThrough().end();
  return {
    stdin: new PassThrough().resume(),
    stdout: nothing(),
    stderr: nothing(),
    drained: drained.then(() => {
      stdout.off('resize', fit);
      stdin.unpipe(connection).pause();
      if (stdin.isTTY) stdin.setRawMode(false);
      connection.destroy();
    }),
  };
}
