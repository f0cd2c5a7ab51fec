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

/** Parquet's mix of repeated and bit-packed runs, for levels and dictionary indexes. */
export function encodeRuns(values: Int32Array | Uint8Array, width: number): Buffer {
  const count = values.length;
  const output = Buffer.alloc(Math.ceil(count / GROUP) * (width + 1) + 8);
  let length = 0;
  let packedFrom = 0;
  const packThrough = (end: number): void => {
    const groups = (end - packedFrom + GROUP - 1) >>> 3;
    if (groups === 0) return;
    output[length++] = (groups << 1) | 1;
    packBits(values, packedFrom, end, width, output, length);
    length += groups * width;
    packedFrom = end;
  };
  for (let at = 0; at < count; ) {
    const value = values[at]!;
    let runEnd = at + 1;
    while (runEnd < count && values[runEnd] === value) runEnd++;
    if (runEnd - at >= MIN_REPEATED_RUN) {
      packThrough(at);
      for (const byte of varint(2 * (runEnd - at))) output[length++] = byte;
      length = output.writeUIntLE(value, length, Math.ceil(width / 8));
      at = packedFrom = runEnd;
    } else {
      at = Math.min(at + GROUP, count);
      if (at === count || at - packedFrom === MAX_PACKED_RUN) packThrough(at);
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
