import type { BuiltImage } from '../build/options.ts';
import type { Staged } from '../oci/staging.ts';
import type { PublishOptions } from './options.ts';
import { destinationsOf, stageOutput } from './outputs.ts';
import { releasesOf, type TransferSession } from './release.ts';

export { checkPublishOptions, type PublishOptions } from './options.ts';

/** Sends images wherever the options say. Files appear only once everything else has succeeded. */
export async function publish(
  session: TransferSession,
  built: readonly BuiltImage[],
  options: PublishOptions,
): Promise<void> {
  const { blobs } = session.store;
  const releases = await releasesOf(blobs, built);
  const staged: Staged[] = [];
  try {
    for (const to of destinationsOf(options, releases)) staged.push(await stageOutput(session, to, options));
    if (options.metadataFile) {
      staged.push(await (await import('./metadata.ts')).stageMetadata(blobs, options.metadataFile, releases, options));
    }
    for (const release of releases) {
      if (options.push) await (await import('./push.ts')).pushRelease(session, release, options);
      if (options.load) await (await import('./load.ts')).loadRelease(session, release, options);
    }
    session.signal.throwIfAborted();
    for (const output of staged) await output.commit();
  } finally {
    for (const output of staged) output.discard();
  }
}
