import { keyOf } from '../oci/digest.ts';
import type { PillarHashes, Read } from '../salt/protocol.ts';
import { pillarIsStatic } from '../salt/sources.ts';
import type { Session } from './session.ts';
import { pillarSourcesDigest, type StepInput } from './step-input.ts';
import { changedPillar, changedSource, hashReads } from './step-reads.ts';
import { recordsOfStep, type KeyedRecord, type StepRecord } from './step-record.ts';

/** Has Salt render the step's pillar. */
export type RenderPillar = () => Promise<{ readonly hashes: PillarHashes; readonly reads: readonly Read[] }>;

export type Decision =
  | { readonly hit: KeyedRecord }
  /** The pillar's sources changed, but nothing that the step reads: this record says so for next time. */
  | { readonly renewed: StepRecord }
  | { readonly miss: string };

const DAY = 24 * 60 * 60 * 1000;

/** For what asked a mirror for its latest. */
export function isOutdated({ options, started }: Session, madeAt: number): boolean {
  return started - madeAt > DAY || (options.refresh === true && madeAt < started);
}

export function stepKeyOf(input: StepInput): string {
  return keyOf(input.keyParts);
}

/** Finds an earlier run that would give the same result, or says in one line why there is none. */
export async function decide(input: StepInput, render: RenderPillar): Promise<Decision> {
  if (input.noCache) return { miss: '--no-cache' };
  const earlier = recordsOfStep(input.session.store, stepKeyOf(input));
  const verdicts = earlier.map((run) => ({ ...run, objection: unusable(input, run.record) }));
  const candidates = verdicts.filter(({ objection }) => !objection).sort((a, b) => b.record.madeAt - a.record.madeAt);
  const pillarSources = pillarSourcesDigest(input, input.sources);
  const same = candidates.find(({ record }) => record.reads.pillarSources === pillarSources);
  if (same) return { hit: same };
  const [last] = verdicts;
  if (!last) return { miss: changedKeyPart(input) };
  if (last.objection && candidates.length === 0) return { miss: last.objection };

  const known = input.renderedPillar.get(pillarSources);
  const { hashes, reads } = known ? { hashes: known, reads: [] } : await render();
  if (!known && pillarIsStatic(input.sources)) input.renderedPillar.set(pillarSources, hashes);
  const match = candidates.find(({ record }) => !changedPillar(input, record.reads, hashes));
  if (!match) return { miss: last.objection ?? changedPillar(input, last.record.reads, hashes) ?? 'pillar changed' };
  // A secret may have taken the place of an equal plain value, so the reads are hashed anew.
  const { files, image, pillar } = match.record.reads;
  const all = [
    ...[...files, ...image].map(([read]) => read),
    ...(pillar ?? []).map(([path]): Read => ['pillar', ...path]),
    ...reads,
  ];
  const distinct = [...new Map(all.map((read) => [read.join('\0'), read])).values()];
  return {
    renewed: { ...match.record, reads: hashReads(input, known ? input.sources : input.staged(), distinct, hashes) },
  };
}

function unusable(input: StepInput, record: StepRecord): string | undefined {
  const { session } = input;
  const refreshed = session.options.refresh && record.madeAt < session.started;
  if (refreshed && (record.usesPackages || record.asksForLatest)) return '--refresh';
  if (record.asksForLatest && isOutdated(session, record.madeAt))
    return 'it asks for the latest, and ran over 24 hours ago';
  if (!record.layers.every((layer) => session.store.blobs.has(layer))) return 'its layers are no longer in the store';
  return changedSource(input, record.reads);
}

function lastPartsKey({ recipe, index, parent }: StepInput): string {
  return keyOf([recipe.file, index, parent.platform]);
}

function changedKeyPart(input: StepInput): string {
  const before = input.session.store.records<Record<string, string>>('last-steps').get(lastPartsKey(input));
  if (!before) return 'first build';
  const changed = Object.entries(input.keyParts).findLast(([name, hash]) => before[name] !== hash);
  return changed ? `${changed[0]} changed` : 'its last result is not in the store';
}

/** Keeps the parts of the step's key, so that the next miss can name the one that changed. */
export function rememberKeyParts(input: StepInput): void {
  const records = input.session.store.records<Record<string, string>>('last-steps');
  const key = lastPartsKey(input);
  if (keyOf(records.get(key)) !== stepKeyOf(input)) records.put(key, input.keyParts);
}
