import { spawn, type ChildProcess } from 'node:child_process';
import { constants } from 'node:os';
import { PassThrough, Writable, type Readable } from 'node:stream';
import type { Process } from '../engine.ts';

export interface HostProcess extends Process {
  readonly child: ChildProcess;
  readonly running: () => boolean;
  /** Drops unread output, which would keep the process from ending. */
  readonly abandon: () => void;
}

/** Starts runc, or what leads to it. With `control`, descriptor 3 is a socket to bake. */
export function startProcess(
  program: string,
  args: readonly string[],
  { cwd, terminal = false, control = false }: { cwd: string; terminal?: boolean | undefined; control?: boolean },
): HostProcess {
  const stdio = terminal ? 'inherit' : 'pipe';
  const child = spawn(program, args, {
    cwd,
    stdio: [stdio, stdio, stdio, ...(control ? ['pipe' as const] : [])],
    // Newer versions of mount pass options one by one, and then allow only 256 bytes for the list of layers.
    env: { PATH: `${process.env.PATH}:/usr/sbin:/usr/bin:/sbin:/bin`, LIBMOUNT_FORCE_MOUNT2: 'always' },
    // Ctrl-C is for bake alone, which decides what the container gets.
    detached: !terminal,
  });
  const exited = exitStatus(child);
  exited.catch(() => undefined);
  // A command need not read its input.
  child.stdin?.on('error', () => undefined);
  const [stdout, stderr] = [buffered(child.stdout), buffered(child.stderr)];
  return {
    child,
    stdin: child.stdin ?? new Writable({ write: (_chunk, _encoding, done) => done() }),
    stdout,
    stderr,
    exited,
    running: () => child.pid !== undefined && child.exitCode === null && child.signalCode === null,
    abandon: () => {
      for (const stream of [child.stdin, child.stdout, child.stderr]) stream?.destroy();
      for (const stream of [stdout, stderr]) stream.end();
    },
  };
}

/** As a shell gives it: 128 plus the number for a signal. */
export function exitStatus(child: ChildProcess): Promise<number> {
  return new Promise((resolve, reject) => {
    child.once('error', reject);
    child.once('exit', (code, signal) => resolve(code ?? 128 + (signal ? constants.signals[signal] : 0)));
  });
}

/** When a child exits, Node discards any output that has no reader yet. */
function buffered(output: Readable | null): PassThrough {
  const buffer = new PassThrough();
  if (!output) return buffer.end();
  buffer.once('close', () => output.resume());
  return output.on('error', (error) => buffer.destroy(error)).pipe(buffer);
}
