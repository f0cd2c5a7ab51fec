import { varint } from './thrift.js';

/** Runs are looked for in whole groups. At `width` bits a value, a group takes `width` bytes. */
const GROUP = 8;
/** The longest bit-packed run whose header takes one byte, which is as long as other writers make them. */
const MAX_PACKED_GROUPS = 63;
const MIN_REPEATED_GROUPS = 4;

/** A power of two, so that no value straddles a byte: gzip then finds the patterns that repeat from order to order. */
export function bitWidthFor(maxValue: number): number {
  let width = 1;
  while (maxValue >= 2 ** width) width *= 2;
  return width;
}

/** Packs values of fewer than eight bits, in whole groups. */
export function packBits(values: Uint8Array, width: number): Uint8Array {
  const groups = Math.ceil(values.length / GROUP);
  const padded = new Uint8Array(groups * GROUP);
  padded.set(values);
  const words = new Int32Array(padded.buffer);
  const packed = new Uint8Array(groups * width);
  for (let index = 0, at = 0, pending = 0, pendingBits = 0; index < words.length; index++) {
    const word = words[index]!;
    const pairs = (word & 0x00ff00ff) | ((word & 0xff00ff00) >>> (8 - width));
    pending |= ((pairs & 0xffff) | ((pairs >>> 16) << (2 * width))) << pendingBits;
    for (pendingBits += 4 * width; pendingBits >= 8; pendingBits -= 8) {
      packed[at++] = pending;
      pending >>>= 8;
    }
  }
  return packed;
}

function pack(values: Int32Array | Uint8Array, width: number): Uint8Array {
  if (width < 8) return packBits(values instanceof Uint8Array ? values : new Uint8Array(values), width);
  const whole = new (width === 8 ? Uint8Array : Uint16Array)(Math.ceil(values.length / GROUP) * GROUP);
  whole.set(values);
  return new Uint8Array(whole.buffer);
}

/** How many groups in a row, from this one and before `limit`, are the same as it. */
function countAlike(packed: Uint8Array, width: number, group: number, limit: number): number {
  let at = (group + 1) * width;
  while (at < limit * width && packed[at] === packed[at - width]) at++;
  return ((at / width) | 0) - group;
}

/** Parquet's mix of repeated and bit-packed runs, for levels and dictionary indexes. `width` is at most 8, or is 16. */
export function encodeRuns(values: Int32Array | Uint8Array, width: number): Buffer {
  const packed = pack(values, width);
  const wholeGroups = Math.floor(values.length / GROUP);
  const output = Buffer.allocUnsafe(packed.length + packed.length / width + 8);
  let length = 0;
  let written = 0;
  const writePackedUntil = (limit: number) => {
    for (let groups = 0; written < limit; written += groups) {
      groups = Math.min(MAX_PACKED_GROUPS, limit - written);
      output[length++] = (groups << 1) | 1;
      for (let at = written * width, end = at + groups * width; at < end; at++) output[length++] = packed[at]!;
    }
  };
  for (let group = 0, alike = 0; group < wholeGroups; group += alike) {
    alike = countAlike(packed, width, group, wholeGroups);
    if (alike < MIN_REPEATED_GROUPS || !isUniform(values, group * GROUP)) continue;
    writePackedUntil(group);
    for (const byte of varint(2 * GROUP * alike)) output[length++] = byte;
    for (let bit = 0; bit < width; bit += 8) output[length++] = values[group * GROUP]! >>> bit;
    written += alike;
  }
  writePackedUntil(packed.length / width);
  return output.subarray(0, length);
}

function isUniform(values: Int32Array | Uint8Array, start: number): boolean {
  for (let index = start + 1; index < start + GROUP; index++) if (values[index] !== values[start]) return false;
  return true;
}
