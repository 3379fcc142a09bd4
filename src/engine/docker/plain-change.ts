import type { Change } from '../../oci/entry.ts';
import { decodeXattrs, encodeXattrs } from '../../oci/xattr-text.ts';

/** An entry as JSON. The agent reads and writes this form, and snapshots are stored in it. */
export type PlainChange = Omit<Change, 'xattrs'> & { readonly xattrs?: Readonly<Record<string, string>> };

/** Where the content lies on this machine is left out. */
export function toPlain({ xattrs, ...change }: Change): PlainChange {
  return { ...change, content: undefined, snapshot: undefined, xattrs: xattrs && encodeXattrs(xattrs, 'hex') };
}

export function fromPlain({ xattrs, ...change }: PlainChange): Change {
  return xattrs ? { ...change, xattrs: decodeXattrs(xattrs, 'hex') } : change;
}
