import type { ColumnStatistics, LeafType } from '../parquet-file.js';
import { wordsFor } from './row-packer.js';

/** Stands for no entry. Slots and buckets hold an id plus one, so that fresh memory reads as this. */
export const NULL_ID = -1;

const MAX_DICTIONARY_ENTRIES = 2 ** 16;
const MAX_DICTIONARY_WORDS = 512 * 1024;
/** Enough entries to tell that a column seldom repeats itself. */
const SAMPLE_ENTRIES = 4096;
const MAX_DISTINCT_SHARE = 0.6;

function grown(array: Int32Array, minLength: number): Int32Array<ArrayBuffer> {
  const larger = new Int32Array(Math.max(minLength, 2 * array.length));
  larger.set(array);
  return larger;
}

function hashOf(words: Int32Array, at: number, byteLength: number): number {
  let hash = byteLength;
  for (let index = at, end = at + wordsFor(byteLength); index < end; index++) {
    hash = Math.imul(hash ^ words[index]!, 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  hash = Math.imul(hash, 0x85ebca6b);
  return hash ^ (hash >>> 16);
}

/**
 * The values of one leaf column, as packed words. A slot (a row, or an attribute) holds the id of an entry. Equal
 * values share an entry for as long as a dictionary promises to pay.
 */
export class ValueColumn {
  entryCount = 0;
  valueCount = 0;
  /** Of all values, repeats included. */
  sizeBytes = 0;
  /** Each entry is its length in bytes, then its words. */
  words = new Int32Array(0);
  /** By id: the index of the entry's first word of value. */
  starts = new Int32Array(0);

  private wordCount = 0;
  /** Slots beyond its end are null. */
  private slots = new Int32Array(0);
  /** An open-addressed set of ids, until the dictionary is given up. */
  private buckets: Int32Array | undefined = new Int32Array(8);

  constructor(readonly type: LeafType) {}

  get suitsDictionary(): boolean {
    return this.buckets !== undefined && this.type !== 'boolean' && this.valueCount > 0 && this.repeatsEnough();
  }

  set(slot: number, source: Int32Array, at: number, byteLength: number): void {
    this.valueCount++;
    this.sizeBytes += byteLength;
    if (slot >= this.slots.length) this.slots = grown(this.slots, slot + 8);
    const { buckets } = this;
    const id = buckets ? this.intern(buckets, source, at, byteLength) : this.append(source, at, byteLength);
    this.slots[slot] = id + 1;
  }

  idAt(slot: number): number {
    return slot < this.slots.length ? this.slots[slot]! - 1 : NULL_ID;
  }

  byteLengthOf(id: number): number {
    return this.words[this.starts[id]! - 1]!;
  }

  firstWordOf(id: number): number {
    return this.words[this.starts[id]!]!;
  }

  /** Orders entries as Parquet and Iceberg do: numbers by signed value, and strings by their UTF-8 bytes. */
  comparator(): (a: number, b: number) => number {
    const { words, starts } = this;
    const bytes = new Uint8Array(words.buffer);
    const compareBytes = (a: number, b: number): number => {
      const lengthA = this.byteLengthOf(a);
      const lengthB = this.byteLengthOf(b);
      for (let index = 0, shared = Math.min(lengthA, lengthB); index < shared; index++) {
        const difference = bytes[4 * starts[a]! + index]! - bytes[4 * starts[b]! + index]!;
        if (difference !== 0) return difference;
      }
      return lengthA - lengthB;
    };
    switch (this.type) {
      case 'string':
        return compareBytes;
      case 'decimal':
        return (a, b) => (bytes[4 * starts[b]!]! >> 7) - (bytes[4 * starts[a]!]! >> 7) || compareBytes(a, b);
      case 'long':
      case 'timestamp':
        return (a, b) =>
          words[starts[a]! + 1]! - words[starts[b]! + 1]! || (words[starts[a]!]! >>> 0) - (words[starts[b]!]! >>> 0);
      default:
        return (a, b) => words[starts[a]!]! - words[starts[b]!]!;
    }
  }

  bounds(): ColumnStatistics['bounds'] {
    if (this.entryCount === 0) return undefined;
    const compare = this.comparator();
    let min = 0;
    let max = 0;
    for (let id = 1; id < this.entryCount; id++) {
      if (compare(id, max) > 0) max = id;
      else if (compare(id, min) < 0) min = id;
    }
    const copyOf = (id: number) =>
      Buffer.from(new Uint8Array(this.words.buffer, 4 * this.starts[id]!, this.byteLengthOf(id)));
    return { min: copyOf(min), max: copyOf(max) };
  }

  private repeatsEnough(): boolean {
    return this.entryCount <= MAX_DISTINCT_SHARE * this.valueCount;
  }

  private equals(id: number, source: Int32Array, at: number, byteLength: number): boolean {
    const { words } = this;
    const start = this.starts[id]!;
    if (words[start - 1] !== byteLength) return false;
    // Identifiers tend to differ at their end.
    let index = wordsFor(byteLength) - 1;
    while (index >= 0 && words[start + index] === source[at + index]) index--;
    return index < 0;
  }

  private intern(buckets: Int32Array, source: Int32Array, at: number, byteLength: number): number {
    const mask = buckets.length - 1;
    let bucket = hashOf(source, at, byteLength) & mask;
    for (let id = buckets[bucket]! - 1; id !== NULL_ID; id = buckets[bucket]! - 1) {
      if (this.equals(id, source, at, byteLength)) return id;
      bucket = (bucket + 1) & mask;
    }
    const id = this.append(source, at, byteLength);
    buckets[bucket] = id + 1;
    if (this.wordCount > MAX_DICTIONARY_WORDS) this.buckets = undefined;
    else if (2 * this.entryCount >= buckets.length) this.buckets = this.rehash(2 * buckets.length);
    return id;
  }

  private rehash(size: number): Int32Array | undefined {
    if (this.entryCount >= MAX_DICTIONARY_ENTRIES) return undefined;
    if (this.entryCount >= SAMPLE_ENTRIES && !this.repeatsEnough()) return undefined;
    const buckets = new Int32Array(size);
    for (let id = 0; id < this.entryCount; id++) {
      let bucket = hashOf(this.words, this.starts[id]!, this.byteLengthOf(id)) & (size - 1);
      while (buckets[bucket] !== 0) bucket = (bucket + 1) & (size - 1);
      buckets[bucket] = id + 1;
    }
    return buckets;
  }

  private append(source: Int32Array, at: number, byteLength: number): number {
    const id = this.entryCount++;
    const start = this.wordCount + 1;
    const wordCount = wordsFor(byteLength);
    this.wordCount = start + wordCount;
    if (this.wordCount > this.words.length) this.words = grown(this.words, this.wordCount + 8);
    if (id >= this.starts.length) this.starts = grown(this.starts, 8);
    const { words } = this;
    this.starts[id] = start;
    words[start - 1] = byteLength;
    for (let index = 0; index < wordCount; index++) words[start + index] = source[at + index]!;
    return id;
  }
}
