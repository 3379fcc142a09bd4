import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import type Dockerode from 'dockerode';
import { MachineError } from '../../errors.ts';
import { dockerArchive } from '../../oci/archive.ts';
import type { Blobs } from '../../oci/blobs.ts';
import { writeConfig } from '../../oci/manifest.ts';
import type { Image } from '../../oci/model.ts';
import { formatReference, parseReference } from '../../oci/reference.ts';
import { asking, isPodman, unlessMissing } from './daemon.ts';

/** Each costs a request, and an image that shares layers with a new one is most likely recent. */
const IMAGES_COMPARED = 30;

interface LoadRecord {
  readonly stream?: string;
  readonly error?: string;
  readonly errorDetail?: { readonly message?: string };
}

/** Gives the daemon an image under the tags. The id is opaque: it is not always the config's digest. */
export function loadImage(
  docker: Dockerode,
  blobs: Blobs,
  image: Image,
  tags: readonly string[],
  signal?: AbortSignal,
): Promise<string> {
  // Spelled out, since Podman would put a short name under localhost/.
  const names = tags.map((tag) => formatReference(parseReference(tag)));
  const send = (omitLayers: number): Promise<string> =>
    sendArchive(docker, dockerArchive(blobs, [{ image, tags: names, omitLayers }]), signal);
  const load = async (): Promise<string> => {
    const present = await unlessMissing(docker.getImage((await writeConfig(blobs, image)).digest).inspect());
    if (present) {
      for (const name of names) {
        const colon = name.lastIndexOf(':');
        await docker.getImage(present.Id).tag({ repo: name.slice(0, colon), tag: name.slice(colon + 1) });
      }
      return present.Id;
    }
    const held = await heldLayers(docker, image);
    // The layers may have been removed since.
    const loaded = await (held > 0 && !signal?.aborted ? send(held).catch(() => send(0)) : send(0));
    return (await docker.getImage(loaded).inspect()).Id;
  };
  return asking('load the image', load, signal);
}

/** How many of the lowest layers can be left out. Only Docker's classic store allows any. */
async function heldLayers(docker: Dockerode, { layers }: Image): Promise<number> {
  const [podman, info, images] = await Promise.all([
    isPodman(docker),
    docker.info() as Promise<{ DriverStatus?: string[][] | null }>,
    docker.listImages(),
  ]);
  if (podman || info.DriverStatus?.some(([, value]) => value?.startsWith('io.containerd.snapshotter'))) return 0;
  const counts = await Promise.all(
    images.slice(0, IMAGES_COMPARED).map(async ({ Id }) => {
      const theirs = (await unlessMissing(docker.getImage(Id).inspect()))?.RootFS.Layers ?? [];
      const firstOther = layers.findIndex(({ diffId }, at) => diffId !== theirs[at]);
      return firstOther < 0 ? layers.length : firstOther;
    }),
  );
  return Math.max(0, ...counts);
}

/** Returns the daemon's name for what it loaded. */
async function sendArchive(docker: Dockerode, archive: AsyncIterable<Buffer>, signal?: AbortSignal): Promise<string> {
  const options = { quiet: true, abortSignal: signal };
  const body = await text(await docker.loadImage(Readable.from(archive, { objectMode: false }), options));
  const records = body
    .split('\n')
    .filter((line) => line.trim())
    .map((line) => (line.startsWith('{') ? (JSON.parse(line) as LoadRecord) : { stream: line }));
  // The status is 200 before the daemon has read anything, so a failure is only in the body.
  const failure = records.map(({ error, errorDetail }: LoadRecord) => error ?? errorDetail?.message).find(Boolean);
  const loaded = /^Loaded image(?: ID|\(s\))?: ([^\s,]+)/m.exec(records.map(({ stream }) => stream).join('\n'))?.[1];
  if (failure || !loaded) {
    throw new MachineError(`the daemon refused the image: ${failure ?? `it answered ${JSON.stringify(body)}`}`, {
      hint: "Check the daemon's free disk space, and its log.",
    });
  }
  return loaded;
}
