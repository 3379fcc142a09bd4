// Extended attributes are bytes, and JSON holds only text.

type Xattrs<Value> = Readonly<Record<string, Value>>;

export function encodeXattrs(xattrs: Xattrs<Buffer>, encoding: 'base64' | 'hex'): Xattrs<string> {
  return Object.fromEntries(Object.entries(xattrs).map(([name, value]) => [name, value.toString(encoding)]));
}

export function decodeXattrs(xattrs: Xattrs<string>, encoding: 'base64' | 'hex'): Xattrs<Buffer> {
  return Object.fromEntries(Object.entries(xattrs).map(([name, value]) => [name, Buffer.from(value, encoding)]));
}
