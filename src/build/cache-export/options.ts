import { UsageError } from '../../errors.ts';
import { formatReference } from '../../oci/reference.ts';
import { checkLayoutTarget } from '../../oci/write-layout.ts';
import { referencesOf, type PublishOptions } from '../../publish/options.ts';
import { parsePlace, type CachePlace } from './place.ts';

/** Each place is a registry reference, or a folder that starts with `/` or `.`. */
export interface CacheOptions {
  readonly cacheFrom?: readonly string[] | undefined;
  readonly cacheTo?: readonly string[] | undefined;
}

/** Refuses a bad place before anything is built. */
export function cachePlaces(
  options: CacheOptions & PublishOptions,
  names: readonly string[],
): Record<'from' | 'to', CachePlace[]> {
  const tags = names.flatMap((name) => referencesOf(options, name)).map(formatReference);
  const to = (options.cacheTo ?? []).map(parsePlace);
  for (const place of to) {
    if ('folder' in place) checkLayoutTarget(place.folder);
    else if (place.reference.digest || tags.includes(formatReference(place.reference))) {
      throw new UsageError(`--cache-to ${place.text} needs a tag of its own`, { hint: 'Use one such as :cache.' });
    }
  }
  return { from: (options.cacheFrom ?? []).map(parsePlace), to };
}
