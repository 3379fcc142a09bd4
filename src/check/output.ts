import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import type { Process } from '../engine/engine.ts';
import type { CommandOutput } from './run.ts';

const KEPT_BYTES = 4 * 1024 * 1024;

/** Gives a process no input, and waits for its status and the end of its output. */
export async function outputOf(running: Process): Promise<CommandOutput> {
  running.stdin.end();
  const [stdout, stderr] = [keepEnd(running.stdout), keepEnd(running.stderr)];
  const ended = Promise.allSettled([finished(running.stdout), finished(running.stderr)]);
  const [exitCode] = await Promise.all([running.exited, ended]);
  return { exitCode, stdout: stdout(), stderr: stderr() };
}

function keepEnd(stream: Readable): () => string {
  const chunks: Buffer[] = [];
  let size = 0;
  stream.on('data', (chunk: Buffer) => {
    chunks.push(chunk);
    size += chunk.length;
    while (size - (chunks[0]?.length ?? 0) >= KEPT_BYTES) size -= chunks.shift()?.length ?? 0;
  });
  return () => Buffer.concat(chunks).toString();
}
