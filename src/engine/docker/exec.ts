import { addAbortSignal } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type Dockerode from 'dockerode';
import type { Command, Process } from '../engine.ts';
import { asking } from './daemon.ts';
import { pipedStreams, terminalStreams } from './streams.ts';

/** `env` is added to the container's own. */
export type ExecCommand = Omit<Command, 'env'> & Partial<Pick<Command, 'env'>>;

export interface ExecResult {
  readonly exitCode: number;
  readonly stdout: string;
  readonly stderr: string;
}

export function environmentList(env: Command['env'] = {}): string[] {
  return Object.entries(env).map(([name, value]) => `${name}=${value}`);
}

/** Starts a command in a running container. Aborting stops the wait: the API cannot kill an exec. */
export function startExec(
  container: Dockerode.Container,
  command: ExecCommand,
  signal?: AbortSignal,
): Promise<Process> {
  const action = `run ${command.args[0]}`;
  const Tty = command.terminal ?? false;
  const start = async (): Promise<Process> => {
    const exec = await container.exec({
      Cmd: [...command.args],
      Env: environmentList(command.env),
      User: command.user,
      WorkingDir: command.workdir,
      AttachStdin: true,
      AttachStdout: true,
      AttachStderr: true,
      Tty,
      abortSignal: signal,
    });
    const connection = await exec.start({ hijack: true, stdin: true, Tty });
    const { drained, ...streams } = Tty
      ? terminalStreams(connection, (size) => exec.resize(size))
      : pipedStreams(connection);
    if (signal) addAbortSignal(signal, connection);
    const exited = asking(action, () => drained.then(() => exitCodeOf(exec, signal)), signal);
    // The caller may be reading the output, and not yet waiting for this.
    exited.catch(() => undefined);
    return { ...streams, exited };
  };
  return asking(action, start, signal);
}

/** Runs a command to its end, and gives its output as text. A failing command does not throw. */
export async function runExec(
  container: Dockerode.Container,
  command: ExecCommand,
  { input, signal }: { readonly input?: string | Buffer | undefined; readonly signal?: AbortSignal | undefined } = {},
): Promise<ExecResult> {
  const running = await startExec(container, command, signal);
  running.stdin.end(input);
  const [exitCode, stdout, stderr] = await Promise.all([running.exited, text(running.stdout), text(running.stderr)]);
  return { exitCode, stdout, stderr };
}

/** The output can end before the command does, and until then Podman reports exit code 0. */
async function exitCodeOf(exec: Dockerode.Exec, signal: AbortSignal | undefined): Promise<number> {
  for (let pause = 5; ; pause = Math.min(pause * 2, 250)) {
    const { Running, ExitCode } = await exec.inspect();
    if (!Running && ExitCode !== null) return ExitCode;
    await sleep(pause, undefined, { signal });
  }
}
