import type { FileRead, ImageRead, PillarHashes, Read } from '../salt/protocol.ts';
import { MISSING } from '../salt/source-tree.ts';
import type { Sources } from '../salt/sources.ts';
import { keyedHash } from '../store/secret-key.ts';
import { changedFile, seenIn } from './outline.ts';
import { pillarSourcesDigest, type StepInput } from './step-input.ts';
import type { StepReads } from './step-record.ts';

/** Hashes what Salt says that it read, from the very copy that it read. */
export function hashReads(input: StepInput, sources: Sources, reads: readonly Read[], pillar: PillarHashes): StepReads {
  const files = reads.filter((read): read is FileRead => ['file', 'listing', 'all-files'].includes(read[0]));
  const image = reads.filter((read): read is ImageRead => read[0] === 'opened' || read[0] === 'sized');
  const paths = reads.filter((read) => read[0] === 'pillar').map((read) => read.slice(1));
  const readSources = reads.some((read) => read[0] === 'pillar-sources');
  return {
    files: files.map((read) => [read, sources.states.digest(read)]),
    image: seenIn(input.outline, image),
    pillarSources: pillarSourcesDigest(input, sources),
    pillar: readSources ? null : paths.map((path) => [path, pillarHash(input, pillar, path)]),
    secrets: Object.fromEntries(
      paths.flatMap((path) => secretsAt(input, path)).map((name) => [name, secretHash(input, name)]),
    ),
  };
}

/** The first file or secret that differs from what was read. This needs no container. */
export function changedSource(input: StepInput, reads: StepReads): string | undefined {
  for (const [read, before] of reads.files) {
    const now = input.sources.states.digest(read);
    if (now === before) continue;
    if (read[0] === 'all-files') return 'a file changed, and the step reads the state tree directly';
    const url = `salt://${read[2]}${read[0] === 'listing' ? '*' : ''}${read[1] === 'base' ? '' : `?saltenv=${read[1]}`}`;
    if (read[0] === 'listing') return `a file was added or removed under ${url}`;
    if (now === MISSING || before === MISSING) return `${url} was ${now === MISSING ? 'removed' : 'added'}`;
    return now.split(' ')[1] === before.split(' ')[1] ? `the mode of ${url} changed` : `${url} changed`;
  }
  const earlier = changedFile(input.outline, reads.image);
  if (earlier) return `${earlier} changed in an earlier step`;
  const secret = Object.entries(reads.secrets).find(([name, hash]) => secretHash(input, name) !== hash);
  return secret && `secret ${secret[0]} changed`;
}

/** The first pillar value that differs from what was read. */
export function changedPillar(input: StepInput, reads: StepReads, now: PillarHashes): string | undefined {
  if (!reads.pillar) return "a pillar source changed, and the step reads the pillar's sources directly";
  const changed = reads.pillar.filter(([path, hash]) => pillarHash(input, now, path) !== hash).map(([path]) => path);
  const [narrowest] = changed.sort((a, b) => b.length - a.length);
  if (!narrowest) return undefined;
  return narrowest.length > 0
    ? `pillar ${narrowest.join(':')} changed`
    : 'pillar changed, and the step reads all of it';
}

function pillarHash(input: StepInput, root: PillarHashes, path: readonly string[]): string {
  let node = root;
  for (const key of path) {
    if (!node.children) break;
    const child = Object.hasOwn(node.children, key) ? node.children[key] : undefined;
    if (!child) return MISSING;
    node = child;
  }
  return secretsAt(input, path).length > 0 ? keyedHash(input.session.store, node.hash) : node.hash;
}

/** The secrets above, at or below a pillar path. */
function secretsAt({ secrets }: StepInput, path: readonly string[]): string[] {
  return Object.keys(secrets).filter((name) => name.split(':').every((key, depth) => (path[depth] ?? key) === key));
}

function secretHash({ session, secrets }: StepInput, name: string): string {
  return keyedHash(session.store, [name, secrets[name]]);
}
