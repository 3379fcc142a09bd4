import { NAME_ANNOTATION, TAG_ANNOTATION } from '../oci/layout.ts';
import type { Descriptor } from '../oci/model.ts';
import { formatReference, shortReference } from '../oci/reference.ts';
import { writing, type Staged } from '../oci/staging.ts';
import { stageLayout } from '../oci/write-layout.ts';
import { task } from '../progress/events.ts';
import { dockerReferencesOf, outputsOf, referencesOf, type Output, type PublishOptions } from './options.ts';
import type { Release, TransferSession } from './release.ts';

/** One file or folder, and all that goes into it. */
export interface Destination extends Omit<Output, 'tag'> {
  readonly members: { readonly release: Release; readonly tag: string | undefined }[];
}

export function destinationsOf(options: PublishOptions, releases: readonly Release[]): Destination[] {
  const destinations = new Map<string, Destination>();
  for (const release of releases) {
    for (const { kind, path, tag } of outputsOf(options, release.name)) {
      const destination = destinations.get(`${kind}:${path}`) ?? { kind, path, members: [] };
      destination.members.push({ release, tag });
      destinations.set(`${kind}:${path}`, destination);
    }
  }
  return [...destinations.values()];
}

/** An entry's tag is the output's own; else the recipe's name, among several; else that of -t; else `latest`. */
function indexEntries({ members }: Destination, options: PublishOptions): Descriptor[] {
  const several = new Set(members.map(({ release }) => release)).size > 1;
  return members.flatMap(({ release: { name, root }, tag }) => {
    const references = referencesOf(options, name);
    const fixed = tag ?? (several ? name : undefined);
    const tags = fixed || references.length === 0 ? [fixed ?? 'latest'] : references.map((it) => it.tag!);
    return [...new Set(tags)].map((entryTag) => {
      const reference = references.find((it) => it.tag === entryTag) ?? references[0];
      const fullName = reference && { [NAME_ANNOTATION]: formatReference(reference) };
      return { ...root, annotations: { ...fullName, [TAG_ANNOTATION]: entryTag } };
    });
  });
}

async function attachedEntries(session: TransferSession, { members }: Destination): Promise<Descriptor[]> {
  const { attachmentsOf } = await import('./attachments.ts');
  const releases = [...new Set(members.map(({ release }) => release))];
  const attachments = await Promise.all(releases.map((release) => attachmentsOf(session, release)));
  return attachments.flatMap((bySubject) => [...bySubject.values()].flat());
}

async function write(session: TransferSession, destination: Destination, options: PublishOptions): Promise<Staged> {
  const { store, signal } = session;
  const { kind, path, members } = destination;
  const entries = async (): Promise<Descriptor[]> => [
    ...indexEntries(destination, options),
    ...(options.attest ? await attachedEntries(session, destination) : []),
  ];
  if (kind === 'oci') return stageLayout(store.blobs, path, await entries(), signal);
  const { dockerArchive, ociArchive, stageArchive } = await import('../oci/archive.ts');
  if (kind === 'oci-archive') return stageArchive(path, ociArchive(store.blobs, await entries()), signal);
  const images = members.map(({ release }) => ({
    image: release.images[0]!.image,
    tags: dockerReferencesOf(options, release.name).map(shortReference),
  }));
  return stageArchive(path, dockerArchive(store.blobs, images), signal);
}

export function stageOutput(session: TransferSession, to: Destination, options: PublishOptions): Promise<Staged> {
  const start = { subject: to.members[0]!.release.name, task: `write ${to.kind}:${to.path}` };
  return task(session.report, start, () => writing(to.path, () => write(session, to, options)));
}
