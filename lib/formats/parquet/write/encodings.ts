import { wordsFor } from './row-packer.js';
import { varint } from './thrift.js';
import type { ValueColumn } from './value-column.js';

const GROUP = 8;
/** The longest bit-packed run whose header takes one byte, which is as long as other writers make them. */
const MAX_PACKED_RUN = 63 * GROUP;
const MIN_REPEATED_RUN = 32;

/** A power of two, so that no value straddles a byte: gzip then finds the patterns that repeat from order to order. */
export function bitWidthFor(maxValue: number): number {
  let width = 1;
  while (maxValue >= 2 ** width) width *= 2;
  return width;
}

function packBits(
  values: Int32Array | Uint8Array,
  from: number,
  to: number,
  width: number,
  zeroed: Buffer,
  offset: number,
): void {
  let at = offset;
  let pending = 0;
  let pendingBits = 0;
  for (let index = from; index < to; index++) {
    pending |= values[index]! << pendingBits;
    for (pendingBits += width; pendingBits >= 8; pendingBits -= 8) {
      zeroed[at++] = pending;
      pending >>>= 8;
    }
  }
  if (pendingBits > 0) zeroed[at] = pending;
}

function runEnd(values: Int32Array | Uint8Array, from: number): number {
  let end = from + 1;
  while (end < values.length && values[end] === values[from]) end++;
  return end;
}

/** Where a bit-packed run ends: at the first group that begins a long repeat. */
function packedEnd(values: Int32Array | Uint8Array, from: number): number {
  const limit = Math.min(from + MAX_PACKED_RUN, values.length);
  let end = from;
  while (end < limit && runEnd(values, end) - end < MIN_REPEATED_RUN) end += GROUP;
  return Math.min(end, limit);
}

/** Parquet's mix of repeated and bit-packed runs, for levels and dictionary indexes. */
export function encodeRuns(values: Int32Array | Uint8Array, width: number): Buffer {
  const output = Buffer.alloc(Math.ceil(values.length / GROUP) * (width + 1) + 8);
  let length = 0;
  for (let from = 0, end = 0; from < values.length; from = end) {
    end = packedEnd(values, from);
    if (end > from) {
      const groups = (end - from + GROUP - 1) >>> 3;
      output[length++] = (groups << 1) | 1;
      packBits(values, from, end, width, output, length);
      length += groups * width;
    } else {
      end = runEnd(values, from);
      for (const byte of varint(2 * (end - from))) output[length++] = byte;
      for (let bit = 0; bit < width; bit += 8) output[length++] = values[from]! >>> bit;
    }
  }
  return output.subarray(0, length);
}

function plainSize(column: ValueColumn, ids: Int32Array, prefixWords: number): number {
  let size = 4 * prefixWords * ids.length;
  for (let index = 0; index < ids.length; index++) size += column.byteLengthOf(ids[index]!);
  return size;
}

/** Copies whole words, so it may write up to three bytes beyond the last value. */
function copyEntries({ words, starts }: ValueColumn, ids: Int32Array, prefixWords: number, target: DataView): void {
  for (let index = 0, offset = 0; index < ids.length; index++) {
    const start = starts[ids[index]!]!;
    const byteLength = words[start - 1]!;
    for (let word = start - prefixWords, end = start + wordsFor(byteLength), at = offset; word < end; word++, at += 4) {
      target.setInt32(at, words[word]!, true);
    }
    offset += 4 * prefixWords + byteLength;
  }
}

/** The PLAIN encoding of the entries with these ids. */
export function encodePlain(column: ValueColumn, ids: Int32Array): Buffer {
  if (column.type === 'boolean') {
    const bits = Buffer.alloc(Math.ceil(ids.length / 8));
    const values = ids.map((id) => column.firstWordOf(id));
    packBits(values, 0, values.length, 1, bits, 0);
    return bits;
  }
  // A string is preceded by its length, just as its entry is.
  const prefixWords = column.type === 'string' ? 1 : 0;
  const size = plainSize(column, ids, prefixWords);
  const output = Buffer.allocUnsafe(size + 3);
  copyEntries(column, ids, prefixWords, new DataView(output.buffer, output.byteOffset, output.length));
  return output.subarray(0, size);
}
