import type Dockerode from 'dockerode';
import { MachineError } from '../../errors.ts';
import { nameOf } from '../../oci/tar/path.ts';
import type { Sandbox, SandboxSpec } from '../engine.ts';
import { committedChanges } from './commit.ts';
import { attach, createContainer, mountDiversions } from './container.ts';
import type { Cleanup, Context } from './context.ts';
import { asking } from './daemon.ts';
import { runExec, startExec } from './exec.ts';
import { DAEMON_FILES, ImageFiles } from './image-files.ts';
import { KILLED, killOnAbort } from './kill.ts';
import { pipedStreams, terminalStreams } from './streams.ts';
import { upload } from './upload.ts';

const STASH = '.bake-etc';
/** Holds the command back until a line arrives. */
const GATE = ['/bin/sh', '-c', 'read -r _ && exec "$@"', 'sh'];
const UNSTASH = `cd /etc; rm -f hostname hosts resolv.conf
  if [ -d /${STASH} ]; then mv /${STASH}/* .; rmdir /${STASH}; fi`;

/** A sandbox with no Python: an ordinary container, whose command runs under the daemon's own init. */
export async function startPlainSandbox(
  context: Context,
  spec: SandboxSpec,
  cleanup: Cleanup,
  signal: AbortSignal,
): Promise<Sandbox> {
  const ownResolver = spec.resolver === 'image';
  const command = ownResolver ? { ...spec.command, args: [...GATE, ...spec.command.args] } : spec.command;
  const container = await createContainer(context, spec, { command, init: true }, cleanup, signal);
  if (ownResolver) await stashOriginals(context, spec, container, signal);
  const connection = await attach(container, cleanup);
  await container.start();
  killOnAbort(container, cleanup, signal);
  if (ownResolver) {
    const { exitCode, stderr } = await runExec(container, { args: ['/bin/sh', '-ec', UNSTASH], user: '0' }, { signal });
    if (exitCode !== 0) throw new MachineError(`cannot put the image's /etc/hosts in place: ${stderr.trim()}`);
    connection.write('\n');
  }

  const { drained, ...streams } = command.terminal
    ? terminalStreams(connection, (size) => container.resize(size))
    : pipedStreams(connection);
  let closed = false;
  cleanup.add(() => (closed = true));
  const stopped = container.wait() as Promise<{ StatusCode: number }>;
  const status = async (): Promise<number> => (await Promise.all([stopped, drained]))[0].StatusCode;
  const exited = asking('wait for the container', status).catch((error: unknown) => {
    if (closed) return KILLED;
    throw error;
  });
  exited.catch(() => undefined);

  const needsPython = (): Promise<never> => Promise.reject(new Error('checkpoints need a sandbox with a Python'));
  return {
    ...streams,
    exited,
    exec: (other) => startExec(container, { ...other, user: other.user ?? '0', workdir: other.workdir ?? '/' }),
    async kill(name) {
      try {
        await container.kill({ signal: name });
      } catch (error) {
        if (!closed && (await container.inspect()).State.Running) throw error;
      }
    },
    async changes() {
      await exited;
      return asking('commit the container', () => committedChanges(context, spec, container, cleanup, signal), signal);
    },
    checkpoints: {
      pending: needsPython,
      settle: needsPython,
      seal: needsPython,
      restore: needsPython,
      latest: () => [],
    },
    close: () => cleanup.run(),
  };
}

async function stashOriginals(
  { store }: Context,
  spec: SandboxSpec,
  container: Dockerode.Container,
  signal: AbortSignal,
): Promise<void> {
  const image = await ImageFiles.of(store, spec.layers);
  const diversions = mountDiversions();
  const originals = diversions
    .filter(({ entry }) => DAEMON_FILES.includes(entry.path))
    .flatMap(({ entry }) => image.hidden(entry.path) ?? [])
    .map(({ entry, body }) => ({ entry: { ...entry, path: `${STASH}/${nameOf(entry.path)}` }, body }));
  await upload(container, '/', [...diversions, ...originals], signal);
}
