import { KINDS, kernel, workspace } from '../../../core/kernel/kernel.js';
import { MAX_DICTIONARY_ENTRIES } from '../../../core/kernel/layout.js';
import type { ColumnStatistics, LeafType } from '../parquet-file.js';
import type { ColumnValues } from './columns-of-rows.js';

/** A string has none: its length comes before it. */
const WIDTHS: Record<LeafType, number> = { string: 0, boolean: 1, int: 4, long: 8, timestamp: 8, decimal: 16 };

/**
 * One leaf column's values as ids of entries. Equal values share an entry if enough of them repeat. It works in the
 * kernel's memory from `free` on, so only the latest one is valid.
 */
export class ValueColumn {
  readonly type: LeafType;
  readonly ids: Int32Array;
  /** How many entries the dictionary has, or 0 if each value is its own entry. */
  readonly dictionarySize: number;
  /** By id, and then one more: where the entry starts. */
  private readonly starts: Int32Array;
  private readonly scratch: number;

  constructor({ type, start, end, count }: ColumnValues, free: number) {
    const bits = 33 - Math.clz32(Math.min(count, MAX_DICTIONARY_ENTRIES));
    const ids = free;
    const starts = ids + 4 * count;
    this.scratch = starts + 4 * (count + 1);
    const dictionary = this.scratch + Math.max(count, 4 << bits);
    workspace.claim(dictionary + end - start);
    workspace.bytes.fill(0, this.scratch, this.scratch + (4 << bits));
    const width = WIDTHS[type];
    this.type = type;
    this.dictionarySize =
      type === 'boolean' ? 0 : kernel.buildDictionary(start, count, width, ids, starts, dictionary, this.scratch, bits);
    if (this.dictionarySize === 0) kernel.numberValues(start, count, width, ids, starts);
    this.ids = workspace.words.subarray(ids / 4, starts / 4);
    this.starts = workspace.words.subarray(starts / 4, starts / 4 + (this.dictionarySize || count) + 1);
  }

  /** A view of the entries from one id up to another, in the PLAIN encoding. */
  entries(from: number, to: number): Buffer {
    return workspace.bytes.subarray(this.starts[from], this.starts[to]);
  }

  /** Of the values from one index up to another. */
  bounds(from: number, to: number): ColumnStatistics['bounds'] {
    if (from === to) return undefined;
    const { type, ids, starts, scratch } = this;
    const { bytes } = workspace;
    bytes.fill(0, scratch, scratch + starts.length);
    kernel.findExtremes(ids.byteOffset + 4 * from, to - from, starts.byteOffset, KINDS[type], scratch);
    const copyOf = (at: number) =>
      type === 'string'
        ? Buffer.copyBytesFrom(bytes, at + 4, bytes.readInt32LE(at))
        : Buffer.copyBytesFrom(bytes, at, WIDTHS[type]);
    return { min: copyOf(kernel.least.value), max: copyOf(kernel.greatest.value) };
  }
}
