import { connectDocker } from '../engine/docker/connect.ts';
import { loadImage } from '../engine/docker/load.ts';
import { shortReference } from '../oci/reference.ts';
import { task } from '../progress/events.ts';
import { dockerReferencesOf, type PublishOptions } from './options.ts';
import type { Release, TransferSession } from './release.ts';

export async function loadRelease(session: TransferSession, release: Release, options: PublishOptions): Promise<void> {
  const tags = dockerReferencesOf(options, release.name).map(shortReference);
  await task(session.report, { subject: release.name, task: `load ${tags.join(', ')}` }, async () =>
    loadImage(await connectDocker(), session.store.blobs, release.images[0]!.image, tags, session.signal),
  );
}
