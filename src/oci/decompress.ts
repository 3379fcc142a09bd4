import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Readable, pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { findProgram } from '../engine/programs.ts';
import { MachineError, hasCode, messageOf } from '../errors.ts';
import { CHUNK_SIZE } from './blocks.ts';

/** Undoes gzip or zstd, and passes anything else on. It goes by the first bytes, since media types are often wrong. */
export async function* decompress(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const rest = (async function* () {
    yield* chunks;
  })();
  try {
    let head = Buffer.alloc(0);
    while (head.length < 4) {
      const next = await rest.next();
      if (next.done) break;
      head = Buffer.concat([head, next.value]);
    }
    const whole = (async function* () {
      yield head;
      yield* rest;
    })();
    const magic = head.toString('hex', 0, 4);
    if (magic.startsWith('1f8b08')) yield* gunzip(whole);
    // The second form is a skippable frame, which zstd:chunked layers hold.
    else if (/^(28b52ffd|5.2a4d18)$/.test(magic)) yield* unzstd(whole);
    else yield* whole;
  } finally {
    await rest.return();
  }
}

function toStream(chunks: AsyncIterable<Buffer>): Readable {
  return Readable.from(chunks, { objectMode: false });
}

async function* gunzip(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  try {
    yield* pipeline(toStream(chunks), createGunzip({ chunkSize: CHUNK_SIZE }), () => undefined);
  } catch (cause) {
    if (!hasCode(cause, 'Z_DATA_ERROR', 'Z_BUF_ERROR')) throw cause;
    throw new MachineError(`cannot decompress gzip data: ${messageOf(cause)}`, { cause });
  }
}

async function* unzstd(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const child = spawn(findProgram('zstd'), ['--decompress', '--stdout', '--quiet']);
  const closed = once(child, 'close');
  let complaint = '';
  child.stderr.on('data', (text) => (complaint += String(text)));
  const fed = new Promise<Error | null | undefined>((resolve) => pipeline(toStream(chunks), child.stdin, resolve));
  try {
    yield* child.stdout;
    const [error] = await Promise.all([fed, closed]);
    if (error && !hasCode(error, 'EPIPE', 'ERR_STREAM_PREMATURE_CLOSE')) throw error;
    if (child.exitCode !== 0) throw new MachineError(`cannot decompress zstd data: ${complaint.trim()}`);
  } finally {
    child.kill();
  }
}
