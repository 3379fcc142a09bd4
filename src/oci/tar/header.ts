import { BLOCK, TarError } from './format.ts';

/** One ustar block. Texts are latin1. */
export interface Header {
  readonly name: string;
  readonly flag: string;
  readonly mode: number;
  readonly uid: number;
  readonly gid: number;
  readonly size: number;
  readonly mtime: number;
  readonly link: string;
  readonly major: number;
  readonly minor: number;
}

type Field = readonly [offset: number, length: number];

export const NAME_LENGTH = 100;
const NAME: Field = [0, NAME_LENGTH];
const CHECKSUM: Field = [148, 8];
const FLAG: Field = [156, 1];
const LINK: Field = [157, NAME_LENGTH];
const MAGIC: Field = [257, 8];
const PREFIX: Field = [345, 155];
const NUMBERS = {
  mode: [100, 8],
  uid: [108, 8],
  gid: [116, 8],
  size: [124, 12],
  mtime: [136, 12],
  major: [329, 8],
  minor: [337, 8],
} as const;
const NUMBER_NAMES = Object.keys(NUMBERS) as (keyof typeof NUMBERS)[];

export function fitsHeader(name: keyof typeof NUMBERS, value: number): boolean {
  return value >= 0 && value < 8 ** (NUMBERS[name][1] - 1);
}

/** What does not fit is cut or left zero: a PAX record must carry it. */
export function encodeHeader(header: Header): Buffer {
  const block = Buffer.allocUnsafe(BLOCK).fill(0);
  block.write(header.name, ...NAME, 'latin1');
  block.write(header.flag, ...FLAG, 'latin1');
  block.write(header.link, ...LINK, 'latin1');
  block.write('ustar\u000000', ...MAGIC, 'latin1');
  for (const name of NUMBER_NAMES) {
    const [offset, length] = NUMBERS[name];
    const value = fitsHeader(name, header[name]) ? header[name] : 0;
    block.write(value.toString(8).padStart(length - 1, '0'), offset, 'latin1');
  }
  block.write(`${checksum(block).toString(8).padStart(6, '0')}\0 `, ...CHECKSUM, 'latin1');
  return block;
}

export function decodeHeader(block: Buffer): Header {
  if (readNumber(block, CHECKSUM) !== checksum(block)) throw new TarError('a header has the wrong checksum');
  // GNU's own format, whose magic ends in a space, keeps other things where ustar has the prefix.
  const prefix = textField(block, MAGIC) === 'ustar' ? textField(block, PREFIX) : '';
  return {
    name: (prefix && `${prefix}/`) + textField(block, NAME),
    flag: textField(block, FLAG),
    mode: readNumber(block, NUMBERS.mode),
    uid: readNumber(block, NUMBERS.uid),
    gid: readNumber(block, NUMBERS.gid),
    size: readNumber(block, NUMBERS.size),
    mtime: readNumber(block, NUMBERS.mtime),
    link: textField(block, LINK),
    major: readNumber(block, NUMBERS.major),
    minor: readNumber(block, NUMBERS.minor),
  };
}

export function textField(bytes: Buffer, [offset, length]: Field = [0, bytes.length]): string {
  const end = bytes.indexOf(0, offset);
  return bytes.toString('latin1', offset, end < 0 ? offset + length : Math.min(end, offset + length));
}

function readNumber(block: Buffer, field: Field): number {
  const [offset, length] = field;
  if (block.readUInt8(offset) & 0x80) {
    const bits = BigInt(`0x${block.toString('hex', offset, offset + length)}`);
    return Number(BigInt.asIntN(length * 8 - 1, bits));
  }
  const digits = textField(block, field).trim();
  if (!/^[0-7]*$/.test(digits)) throw new TarError(`${JSON.stringify(digits)} in a header is not a number`);
  return digits ? parseInt(digits, 8) : 0;
}

/** The sum of the block's bytes, with spaces in place of the checksum itself. */
function checksum(block: Buffer): number {
  const [offset, length] = CHECKSUM;
  let sum = 0;
  for (let at = 0; at < BLOCK; at++) sum += at >= offset && at < offset + length ? 0x20 : (block[at] ?? 0);
  return sum;
}
