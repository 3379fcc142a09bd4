import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import type Dockerode from 'dockerode';
import { UsageError } from '../../errors.ts';
import { asking, unlessMissing } from './daemon.ts';

/** The daemon's opaque id for an image. It changes when the image does, so it can key a cache. */
export async function daemonImageId(docker: Dockerode, reference: string): Promise<string> {
  // The reference becomes part of a request's path.
  const isName = /^\w[\w.:/@-]*$/.test(reference) && !/\.\.|\/\//.test(reference);
  const image = docker.getImage(reference);
  const found = isName && (await asking(`find ${reference}`, () => unlessMissing(image.inspect())));
  if (!found) {
    throw new UsageError(`the daemon has no image ${JSON.stringify(reference)}`, {
      hint: 'Pull or build it first; `docker images` lists what is there.',
    });
  }
  return found.Id;
}

/** Writes one image to a file, as `docker save` does. */
export function saveImage(docker: Dockerode, id: string, file: string, signal?: AbortSignal): Promise<void> {
  const save = async (): Promise<void> =>
    pipeline(await docker.getImage(id).get(), createWriteStream(file), { signal });
  return asking(`save ${id}`, save, signal);
}
