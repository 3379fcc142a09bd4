// The daemon may be on another machine, so whatever a sandbox mounts from this one is copied into a volume.
import { randomUUID } from 'node:crypto';
import type Dockerode from 'dockerode';
import { hexOf, keyOf } from '../../oci/digest.ts';
import { readLayer } from '../../oci/layer.ts';
import type { Layer } from '../../oci/model.ts';
import type { TarItem } from '../../oci/tar/format.ts';
import type { TarSource } from '../../oci/tar/write.ts';
import type { Mount } from '../engine.ts';
import type { Cleanup, Context } from './context.ts';
import { unlessMissing } from './daemon.ts';
import { READY_SUFFIX, ROLE_LABEL, removeContainer } from './owner.ts';
import { folderEntries, upload } from './upload.ts';

const FILL_FOLDER = '/.bake-fill';

/** A new volume that still needs its files. */
interface Filling {
  readonly volume: string;
  readonly mount: Extract<Mount, { kind: 'layer' | 'folder' }>;
}

function volumeAt(Target: string, Source: string, ReadOnly: boolean): Dockerode.MountSettings {
  return { Type: 'volume', Source, Target, ReadOnly, VolumeOptions: { NoCopy: true } } as Dockerode.MountSettings;
}

/** Makes and fills the volumes that the mounts need. `image` is any image in the daemon. */
export async function prepareMounts(
  context: Context,
  image: string,
  mounts: readonly Mount[],
  cleanup: Cleanup,
  signal: AbortSignal,
): Promise<Dockerode.MountSettings[]> {
  const { docker, owner } = context;
  const fillings: Filling[] = [];
  const kept = new Set<string>();
  const newVolume = async (role: string, prefix = `bake-${role}`): Promise<string> => {
    const Name = `${prefix}-${randomUUID().slice(0, 8)}`;
    await docker.createVolume({ Name, Labels: owner.labels(role) });
    cleanup.add(() => kept.has(Name) || unlessMissing(docker.getVolume(Name).remove()));
    return Name;
  };

  const prepare = async (mount: Mount): Promise<Dockerode.MountSettings> => {
    switch (mount.kind) {
      case 'layer':
      case 'folder': {
        const prefix = mount.kind === 'layer' ? `bake-layer-${hexOf(mount.layer.diffId)}` : undefined;
        const ready = prefix && (await readyVolume(docker, prefix));
        const volume = ready ?? (await newVolume(mount.kind, prefix));
        if (!ready) fillings.push({ volume, mount });
        return volumeAt(mount.target, volume, true);
      }
      case 'scratch':
        return volumeAt(mount.target, await newVolume('scratch'), false);
      case 'cache': {
        const Name = `bake-cache-${owner.storeKey}-${keyOf(mount.name).slice(0, 12)}`;
        await docker.createVolume({ Name, Labels: { [ROLE_LABEL]: 'cache' } });
        return volumeAt(mount.target, Name, false);
      }
      case 'volume': {
        const Type = mount.source.startsWith('/') ? 'bind' : 'volume';
        return { Type, Source: mount.source, Target: mount.target, ReadOnly: mount.readOnly };
      }
    }
  };

  const settings: Dockerode.MountSettings[] = [];
  for (const mount of mounts) settings.push(await prepare(mount));
  if (fillings.length > 0) await fill(context, image, fillings, signal);
  for (const { volume } of fillings.filter(({ mount }) => mount.kind === 'layer')) {
    await docker.createVolume({ Name: volume + READY_SUFFIX, Labels: owner.labels('layer') });
    kept.add(volume);
  }
  return settings;
}

/** Each filling has a volume of its own and a marker at its end, so none is ever seen half done. */
async function readyVolume(docker: Dockerode, prefix: string): Promise<string | undefined> {
  const { Volumes } = await docker.listVolumes({ filters: { label: [`${ROLE_LABEL}=layer`] } });
  const names = (Volumes ?? []).map(({ Name }) => Name);
  return names.find((name) => name.startsWith(prefix) && names.includes(name + READY_SUFFIX));
}

/** The API writes to a volume only through a container, which need never start. */
async function fill(context: Context, Image: string, fillings: readonly Filling[], signal: AbortSignal): Promise<void> {
  const carrier = await context.docker.createContainer({
    Image,
    Cmd: ['none'],
    Labels: context.owner.labels('carrier'),
    HostConfig: {
      NetworkMode: 'none',
      Mounts: fillings.map(({ volume }, at) => volumeAt(`${FILL_FOLDER}/${at}`, volume, false)),
    },
  });
  try {
    for (const [at, { mount }] of fillings.entries()) {
      const entries: TarSource =
        mount.kind === 'layer' ? layerItems(context, mount.layer) : folderEntries(mount.source, '.');
      await upload(carrier, `${FILL_FOLDER}/${at}`, entries, signal);
    }
  } finally {
    await removeContainer(carrier);
  }
}

async function* layerItems({ store }: Context, layer: Layer): AsyncGenerator<TarItem> {
  for await (const { entry, body } of readLayer(store.blobs, layer)) {
    if (entry.type !== 'whiteout') yield { entry: { ...entry, opaque: false }, body };
  }
}
