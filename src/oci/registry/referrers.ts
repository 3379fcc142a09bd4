import type { Digest } from '../digest.ts';
import { parseDocument } from '../documents.ts';
import { indexOf } from '../manifest.ts';
import { MediaType, type Descriptor } from '../model.ts';
import type { Repository } from './repository.ts';

/** What a registry lists as attached to one manifest. */
export interface Referrers {
  readonly entries: readonly Descriptor[];
  /** Where the registry has no referrers API, clients keep the list themselves, as an index with this tag. */
  readonly fallbackTag: string | undefined;
}

export async function listReferrers(repository: Repository, subject: Digest): Promise<Referrers> {
  const answer = await repository.getReferrers(subject);
  const fallbackTag = answer?.descriptor.mediaType === MediaType.index ? undefined : subject.replace(':', '-');
  const list = fallbackTag ? await repository.getManifest(fallbackTag) : answer;
  const entries = list && parseDocument('index', list.bytes, `the referrers of ${subject}`).manifests;
  return { entries: entries ?? [], fallbackTag };
}

/** Call it once the attachments' manifests are in the repository. */
export async function addReferrers(
  repository: Repository,
  known: Referrers,
  added: readonly Descriptor[],
): Promise<void> {
  if (!known.fallbackTag) return;
  const index = indexOf([...known.entries, ...added]);
  await repository.putManifest(known.fallbackTag, MediaType.index, Buffer.from(JSON.stringify(index)));
}
