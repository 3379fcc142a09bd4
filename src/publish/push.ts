import { formatReference, type Reference } from '../oci/reference.ts';
import { pushImage } from '../oci/registry/push.ts';
import { task } from '../progress/events.ts';
import { attachmentsOf } from './attachments.ts';
import { referencesOf, type PublishOptions } from './options.ts';
import type { Release, TransferSession } from './release.ts';

function byRepository(references: readonly Reference[]): Map<string, Reference[]> {
  const groups = new Map<string, Reference[]>();
  for (const reference of references) {
    const name = formatReference({ ...reference, tag: undefined });
    groups.set(name, [...(groups.get(name) ?? []), reference]);
  }
  return groups;
}

export async function pushRelease(session: TransferSession, release: Release, options: PublishOptions): Promise<void> {
  const { store, report, signal } = session;
  const { name: subject, root } = release;
  for (const [repository, references] of byRepository(referencesOf(options, subject))) {
    const tags = references.map(({ tag }) => tag!);
    await task(report, { subject, task: `push ${repository}:${tags.join(', ')}` }, async () => {
      const attachments = options.attest === false ? undefined : attachmentsOf(session, release);
      const pushing = pushImage(store, { root, to: references[0]!, tags, attachments }, { signal });
      // Neither may still be at work on the store when the other fails.
      await Promise.allSettled([attachments, pushing]);
      const { uploaded, mounted, present } = await pushing;
      const text = `${root.digest}: ${uploaded} blobs uploaded, ${mounted} mounted, ${present} already there`;
      report({
        type: 'note',
        subject,
        text: uploaded + mounted + present > 0 ? text : `${root.digest}: already there`,
      });
    });
  }
}
