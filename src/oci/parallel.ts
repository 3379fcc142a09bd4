import pLimit from 'p-limit';

/** Enough to fill a link with a long round trip, and few enough for a registry's rate limits. */
const STREAMS = 6;

/** Runs transfers side by side. After a failure none starts, and those under way end before it is thrown. */
export async function inParallel<T>(items: readonly T[], job: (item: T) => Promise<unknown>): Promise<void> {
  const failures: unknown[] = [];
  await pLimit(STREAMS).map(items, async (item) => {
    if (failures.length === 0) await job(item).catch((error: unknown) => failures.push(error));
  });
  if (failures.length > 0) throw failures[0];
}
