// bake's end of the conversation with src/guest/sandbox/agent.py.
import { createWriteStream, readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import pLimit from 'p-limit';
import { MachineError, messageOf } from '../../errors.ts';
import type { Change, Entry } from '../../oci/entry.ts';
import { ByteReader } from '../../oci/tar/byte-reader.ts';
import { TarError, type TarItem } from '../../oci/tar/format.ts';
import { guestRoot } from '../../package.ts';
import type { Command } from '../engine.ts';
import { environmentList } from './exec.ts';
import { toPlain, type PlainChange } from './plain-change.ts';
import type { Streams } from './streams.ts';
import { fileItem } from './upload.ts';

/** In the sandbox's root, until the agent has started. */
export const AGENT_FOLDER = '.bake-agent';
/** Where the agent keeps copies of snapshots. */
export const COPIES_FOLDER = '/.bake/snapshots';
const MAIN_PID_FILE = '/dev/.bake-main';
const SOURCES = join(guestRoot, 'sandbox');
const PYTHON_FLAGS = ['-I', '-S', '-B'];
const LENGTH_DIGITS = 12;

/** A file's `stamp` differs whenever its content may. */
export type Scanned = PlainChange & { readonly stamp?: string };

type Sized = Pick<Entry, 'path' | 'size'>;

const toPair = ({ path, size }: Sized): unknown => [path, size];

export function agentFiles(): TarItem[] {
  const own = readdirSync(SOURCES).filter((name) => name.endsWith('.py'));
  const item = (folder: string, name: string): TarItem =>
    fileItem(`${AGENT_FOLDER}/${name}`, readFileSync(join(folder, name)));
  return [...own.map((name) => item(SOURCES, name)), item(guestRoot, 'bake_guest/hooks/name_cache.py')];
}

export function agentCommand(python: string): Command {
  return { args: [python, ...PYTHON_FLAGS, `/${AGENT_FOLDER}/agent.py`], env: {} };
}

/** The command, wrapped so that its environment is exact and the agent learns which process is the main one. */
export function launched(python: string, command: Command, role: 'main' | 'other'): Command {
  const source = readFileSync(join(SOURCES, 'launch.py'), 'utf8');
  return {
    ...command,
    args: [python, ...PYTHON_FLAGS, '-c', source, role === 'main' ? MAIN_PID_FILE : '', ...command.args],
    env: Object.fromEntries(environmentList(command.env).map((pair, at) => [`BAKE_ENV_${at}`, pair])),
  };
}

export class Agent {
  private readonly answers: ByteReader;
  private readonly complaint: Promise<string>;
  private readonly oneAtATime = pLimit(1);

  constructor(private readonly streams: Streams) {
    this.answers = new ByteReader(streams.stdout);
    this.complaint = text(streams.stderr);
    // A broken connection shows as an answer that never comes.
    streams.drained.catch(() => undefined);
  }

  /** Keeps scans from looking up these files. It must come before the first `write`. */
  spare(paths: readonly string[]): Promise<void> {
    return this.ask('spare', paths);
  }

  /** What differs from the last `write` or `accept`. A thorough scan spares nothing. */
  scan(thorough: boolean): Promise<Scanned[]> {
    return this.ask('scan', thorough);
  }

  /** Takes the last scan as what later ones compare with. */
  accept(): Promise<void> {
    return this.ask('accept');
  }

  /** Copies the files' contents, back to back, to a file on this machine. */
  read(files: readonly Sized[], target: string): Promise<void> {
    const total = files.reduce((sum, { size }) => sum + size, 0);
    const receive = (): Promise<void> => {
      const file = createWriteStream(target, { highWaterMark: 1 << 20 });
      return pipeline(this.answers.until(this.answers.position + total), file);
    };
    return this.ask('read', files.map(toPair), [], receive);
  }

  /** `contents` holds the bytes of the entries that are files, in order. */
  write(entries: readonly Change[], contents: Iterable<Buffer>): Promise<void> {
    return this.ask('write', entries.map(toPlain), contents);
  }

  /** Copies a snapshot's files into the daemon's volume, and drops the copies of snapshots that are not `stored`. */
  keepCopy(snapshot: string, files: readonly Sized[], stored: readonly string[]): Promise<void> {
    return this.ask('keep_copy', { snapshot, files: files.map(toPair), stored });
  }

  /** Writes a snapshot with the contents from its copy. False, with nothing written, if there is no good copy. */
  writeFromCopy(snapshot: string, entries: readonly Change[]): Promise<boolean> {
    return this.ask('write_from_copy', { snapshot, entries: entries.map(toPlain) });
  }

  signalMain(name: NodeJS.Signals): Promise<void> {
    return this.ask('signal', name);
  }

  /** Returns once the agent is the only process. */
  killAll(): Promise<void> {
    return this.ask('kill_all');
  }

  private ask<T>(
    action: string,
    argument: unknown = null,
    contents: Iterable<Buffer> = [],
    receive?: () => Promise<void>,
  ): Promise<T> {
    const send = (chunk: Buffer | string): Promise<unknown> =>
      new Promise((resolve) => this.streams.stdin.write(chunk, resolve));
    return this.oneAtATime(async () => {
      try {
        await send(`${JSON.stringify({ do: action, with: argument })}\n`);
        for (const chunk of contents) await send(chunk);
        const answer = JSON.parse(await this.nextAnswer()) as T;
        await receive?.();
        return answer;
      } catch (cause) {
        // The conversation is out of step, so it ends here.
        this.streams.stdin.end();
        void this.answers.drain().catch(() => undefined);
        const complaint = (await this.complaint).trim().split('\n').at(-1);
        const reason = complaint || (cause instanceof TarError ? 'the container stopped' : messageOf(cause));
        throw new MachineError(`the sandbox failed during a ${action}: ${reason}`, {
          hint: "Check the daemon's free disk space and memory, and that it can run this image's platform.",
          cause,
        });
      }
    });
  }

  private async nextAnswer(): Promise<string> {
    const length = Number((await this.answers.exactly(LENGTH_DIGITS)).toString());
    return (await this.answers.exactly(length)).toString();
  }
}
