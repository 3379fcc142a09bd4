import { TarError } from './format.ts';

/** Keys and values are latin1, since an xattr's value is any bytes. */
export type PaxRecords = Map<string, string>;

export function encodePax(records: PaxRecords): Buffer {
  let text = '';
  for (const [key, value] of records) {
    const rest = ` ${key}=${value}\n`;
    // A record's length counts its own digits.
    const guess = rest.length + String(rest.length).length;
    text += `${rest.length + String(guess).length}${rest}`;
  }
  return Buffer.from(text, 'latin1');
}

export function decodePax(bytes: Buffer): PaxRecords {
  const text = bytes.toString('latin1');
  const records: PaxRecords = new Map();
  for (let at = 0; at < text.length;) {
    const [start = '', length = '0'] = /^(\d{1,10}) /.exec(text.slice(at, at + 11)) ?? [];
    const end = at + Number(length);
    const equals = text.indexOf('=', at);
    if (equals <= at + start.length || equals >= end || text[end - 1] !== '\n') {
      throw new TarError('an extended header is malformed');
    }
    records.set(text.slice(at + start.length, equals), text.slice(equals + 1, end - 1));
    at = end;
  }
  return records;
}
