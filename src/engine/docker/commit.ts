// With no agent in a container, its changes are the top layer of a commit. The API has no way to get that alone.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type Dockerode from 'dockerode';
import { readContent } from '../../oci/changes.ts';
import { decompress } from '../../oci/decompress.ts';
import { toBytePath, type Change, type Entry } from '../../oci/entry.ts';
import { openDockerArchive } from '../../oci/read-archive.ts';
import { parentOf } from '../../oci/tar/path.ts';
import type { SandboxSpec } from '../engine.ts';
import type { Cleanup, Context } from './context.ts';
import { DAEMON_FILES, ImageFiles } from './image-files.ts';
import { saveImage } from './save.ts';
import { spoolTar } from './spool.ts';

const DAEMON_MOUNTS = ['/dev', '/proc', '/sys', '/run/.containerenv', '/run/podman-init', '/.bake'].concat(
  ['/sbin', '/usr/sbin', '/usr/bin'].map((folder) => `${folder}/docker-init`),
);

const bytesOf = (change: Change): Buffer => Buffer.concat([...readContent(change)]);
const sameAccess = (a: Entry, b: Entry): boolean => a.mode === b.mode && a.uid === b.uid && a.gid === b.gid;

export async function committedChanges(
  { docker, store }: Context,
  spec: SandboxSpec,
  container: Dockerode.Container,
  cleanup: Cleanup,
  signal: AbortSignal,
): Promise<Change[]> {
  const folder = store.temporaryFolder();
  cleanup.add(() => rm(folder, { recursive: true, force: true }));
  const { Id } = (await container.commit()) as { Id: string };
  const file = join(folder, 'image.tar');
  try {
    await saveImage(docker, Id, file, signal);
  } finally {
    await docker.getImage(Id).remove({ noprune: true });
  }
  const { layers, member } = await openDockerArchive(file);
  const top = layers[Math.max(1, spec.layers.length)];
  if (!top) return [];
  const layer = await spoolTar(decompress(member(top)), join(folder, 'top.tar'), signal);
  const image = await ImageFiles.of(store, spec.layers);
  return withoutDaemonTraces(image.squash([layer]), spec, image);
}

/** Drops mount points and the daemon's files, and the folders that changed only to hold them. */
function withoutDaemonTraces(changes: readonly Change[], spec: SandboxSpec, image: ImageFiles): Change[] {
  const mountPoints = [...DAEMON_MOUNTS, ...(spec.mounts ?? []).map(({ target }) => target)].map((at) =>
    toBytePath(at).slice(1),
  );
  const isTrace = (change: Change): boolean => {
    const { path } = change;
    if (mountPoints.some((at) => path === at || path.startsWith(`${at}/`))) return true;
    if (!DAEMON_FILES.includes(path)) return false;
    if (spec.resolver === 'mounted' || path === 'etc/mtab') return true;
    const original = image.hidden(path);
    if (original?.entry.type !== change.type || original.entry.link !== change.link) return false;
    return sameAccess(original.entry, change) && bytesOf(change).equals(Buffer.concat(original.body));
  };
  const onlyHolds = (folder: Change): boolean => {
    const original = image.at(folder.path);
    const holds = [...mountPoints, ...DAEMON_FILES].some((at) => at.startsWith(`${folder.path}/`));
    return holds && (!original || sameAccess(original, folder));
  };

  const needed = new Set<string>();
  const kept = changes.toReversed().filter((change) => {
    if (isTrace(change) || (change.type === 'directory' && !needed.has(change.path) && onlyHolds(change))) return false;
    return needed.add(parentOf(change.path));
  });
  return kept.reverse();
}
