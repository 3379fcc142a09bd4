/** A line of a uid_map or gid_map. */
export type IdRange = readonly [inside: number, outside: number, count: number];

/**
 * Maps root to the user's own id, and the ids from 1 upwards to all of the user's subordinate ranges.
 * `table` is the text of /etc/subuid or /etc/subgid. With no range there is no map, since packages need ids.
 */
export function idMap(table: string, user: { username: string; uid: number }, ownId: number): IdRange[] | undefined {
  const ranges = [...table.matchAll(/^([^:\n]+):(\d+):([1-9]\d*)$/gm)]
    .filter(([, owner]) => owner === user.username || owner === String(user.uid))
    .map(([, , start, count]) => [Number(start), Number(count)] as const);
  const map: IdRange[] = [[0, ownId, 1]];
  let next = 1;
  for (const [start, count] of ranges) {
    // The kernel refuses a map whose ranges overlap.
    if (map.some(([, from, size]) => start < from + size && from < start + count)) continue;
    map.push([next, start, count]);
    next += count;
  }
  return map.length > 1 ? map : undefined;
}
