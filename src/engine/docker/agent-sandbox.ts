import { rm } from 'node:fs/promises';
import { whiteout } from '../../oci/changes.ts';
import type { Change } from '../../oci/entry.ts';
import type { Mount, Sandbox, SandboxSpec } from '../engine.ts';
import { AGENT_FOLDER, COPIES_FOLDER, Agent, agentCommand, agentFiles, launched } from './agent.ts';
import { CopiedCheckpoints } from './checkpoints.ts';
import { attach, createContainer, mountDiversions } from './container.ts';
import type { Cleanup, Context } from './context.ts';
import { startExec } from './exec.ts';
import { DAEMON_FILES, ImageFiles } from './image-files.ts';
import { KILLED, killOnAbort } from './kill.ts';
import { pipedStreams } from './streams.ts';
import { upload } from './upload.ts';

/** A sandbox that has a Python. Its PID 1 is bake's agent, which outlives the main command to hand over the files. */
export async function startAgentSandbox(
  context: Context,
  spec: SandboxSpec,
  python: string,
  cleanup: Cleanup,
  signal: AbortSignal,
): Promise<Sandbox> {
  const { store } = context;
  const listing = ImageFiles.of(store, spec.layers);
  listing.catch(() => undefined);
  cleanup.add(() => listing.catch(() => undefined));
  const first = { command: agentCommand(python), init: false };
  const copies: Mount[] = spec.family
    ? [{ kind: 'cache', name: `snapshots of ${spec.family}`, target: COPIES_FOLDER }]
    : [];
  const mounts = [...(spec.mounts ?? []), ...copies];
  const container = await createContainer(context, { ...spec, mounts }, first, cleanup, signal);
  const ownResolver = spec.resolver === 'image';
  await upload(container, '/', [...agentFiles(), ...(ownResolver ? mountDiversions() : [])], signal);
  const agent = new Agent(pipedStreams(await attach(container, cleanup)));
  await container.start();
  killOnAbort(container, cleanup, signal);

  const image = await listing;
  const originals = (ownResolver ? DAEMON_FILES : []).map(
    (path) => image.hidden(path) ?? { entry: whiteout(path), body: [] },
  );
  await agent.spare(spec.watched ?? []);
  await agent.write(
    [whiteout(AGENT_FOLDER), ...originals.map(({ entry }) => entry)],
    originals.flatMap(({ body }) => body),
  );

  const main = await startExec(container, launched(python, spec.command, 'main'));
  let over = false;
  cleanup.add(() => (over = true));
  const exited = main.exited
    .then((status) => agent.killAll().then(() => status))
    .catch((error: unknown) => {
      if (signal.aborted || over) return KILLED;
      throw error;
    })
    .finally(() => (over = true));
  exited.catch(() => undefined);

  const folder = store.temporaryFolder();
  const checkpoints = new CopiedCheckpoints(store, agent, image, folder, copies.length > 0);
  let changes: Promise<Change[]> | undefined;
  let isHandedOver = false;
  const handOver = async (): Promise<Change[]> => {
    await exited;
    const all = await checkpoints.all();
    // Removing a container takes as long as deleting its files, and only the engine's end need wait for that.
    cleanup.run().catch(() => undefined);
    context.closing.add(() => cleanup.run());
    isHandedOver = true;
    return all;
  };
  return {
    ...main,
    exited,
    checkpoints,
    exec: (command) => startExec(container, launched(python, { ...command, workdir: command.workdir ?? '/' }, 'other')),
    kill: (name) => (over || signal.aborted ? Promise.resolve() : agent.signalMain(name)),
    changes: () => (changes ??= handOver()),
    async close() {
      try {
        if (!isHandedOver) await cleanup.run();
      } finally {
        await rm(folder, { recursive: true, force: true });
      }
    },
  };
}
