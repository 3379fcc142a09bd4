import { closest, distance } from 'fastest-levenshtein';

/** A hint for an unknown name: the likely one, or else all of them. */
export function suggest(name: string, known: readonly string[]): string {
  const nearest = closest(name.toLowerCase(), known) as string | undefined;
  if (nearest === undefined) return 'Remove it.';
  const close = distance(name.toLowerCase(), nearest) <= Math.max(2, nearest.length / 3);
  return close ? `Did you mean "${nearest}"?` : `Choose from: ${known.join(', ')}.`;
}
