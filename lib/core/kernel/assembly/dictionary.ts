/** Work on one column of PLAIN values. A `width` of 0 stands for strings, each of which follows its length. */

import { KIND_BOOLEAN, KIND_DECIMAL, KIND_INT, KIND_STRING, MAX_DICTIONARY_ENTRIES } from '../layout';
import { copy } from './bytes';

const MAX_DICTIONARY_BYTES = 2 * 1024 * 1024;
/** Enough entries to tell that a column seldom repeats itself. The column is judged again after as many more. */
const SAMPLE_ENTRIES = 4096;
const MAX_DISTINCT_SHARE = 0.6;

function sizeAt(value: i32, width: i32): i32 {
  return width === 0 ? 4 + load<i32>(value) : width;
}

/** Up to 16 bytes, and zeros in place of those from `length` on. */
function loadPart(at: i32, length: i32): v128 {
  const places = i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  return v128.and(v128.load(at), i8x16.lt_s(places, i8x16.splat(min(length, 16) as i8)));
}

function hashOf(value: i32, size: i32): u32 {
  let hash: u64 = 0;
  for (let at = 0; at < size; at += 16) {
    const part = loadPart(value + at, size - at);
    hash = (rotl<u64>(hash, 32) ^ i64x2.extract_lane(part, 0)) * 0x9e3779b97f4a7c15;
    hash = (rotl<u64>(hash, 32) ^ i64x2.extract_lane(part, 1)) * 0x9e3779b97f4a7c15;
  }
  return (hash >>> 32) as u32;
}

/** How many bytes are equal before the first that differs. It may count past `size`. */
function sharedBytes(a: i32, b: i32, size: i32): i32 {
  let shared = 0;
  for (let equal = 16; equal === 16 && shared < size; shared += equal) {
    equal = ctz(~i8x16.bitmask(i8x16.eq(v128.load(a + shared), v128.load(b + shared))));
  }
  return shared;
}

/**
 * Gives each value an id, under which `starts` has its place in `dictionary`, and gives the number of entries. It
 * gives 0 as soon as too few values repeat. `buckets` has 2^`bits` zeros, more than there can be entries.
 */
export function buildDictionary(
  values: i32,
  count: i32,
  width: i32,
  ids: i32,
  starts: i32,
  dictionary: i32,
  buckets: i32,
  bits: i32,
): i32 {
  let entries = 0;
  let end = dictionary;
  for (let index = 0, value = values; index < count; index++) {
    const size = sizeAt(value, width);
    let bucket = hashOf(value, size) >>> (32 - bits);
    let entry = load<i32>(buckets + 4 * bucket);
    while (entry !== 0 && sharedBytes(value, load<i32>(starts + 4 * entry - 4), size) < size) {
      bucket = (bucket + 1) & ((1 << bits) - 1);
      entry = load<i32>(buckets + 4 * bucket);
    }
    if (entry === 0) {
      store<i32>(starts + 4 * entries, end);
      end = copy(value, value + size, end);
      entry = ++entries;
      store<i32>(buckets + 4 * bucket, entry);
      if (entries === MAX_DICTIONARY_ENTRIES || end - dictionary > MAX_DICTIONARY_BYTES) return 0;
      if (entries % SAMPLE_ENTRIES === 0 && entries > MAX_DISTINCT_SHARE * index) return 0;
    }
    store<i32>(ids + 4 * index, entry - 1);
    value += size;
  }
  store<i32>(starts + 4 * entries, end);
  return entries > MAX_DISTINCT_SHARE * count ? 0 : entries;
}

/** Like `buildDictionary`, but each value is an entry of its own, and stays where it is. */
export function numberValues(values: i32, count: i32, width: i32, ids: i32, starts: i32): void {
  let value = values;
  for (let index = 0; index < count; index++, value += sizeAt(value, width)) {
    store<i32>(ids + 4 * index, index);
    store<i32>(starts + 4 * index, value);
  }
  store<i32>(starts + 4 * count, value);
}

/** Orders values as Parquet and Iceberg do: numbers by signed value, and strings by their UTF-8 bytes. */
function isLess(kind: i32, a: i32, b: i32): bool {
  if (kind === KIND_STRING) {
    const shortest = min(load<i32>(a), load<i32>(b));
    const shared = sharedBytes(a + 4, b + 4, shortest);
    return shared < shortest ? load<u8>(a + shared, 4) < load<u8>(b + shared, 4) : load<i32>(a) < load<i32>(b);
  }
  if (kind === KIND_DECIMAL) {
    const shared = sharedBytes(a, b, 16);
    return shared === 0 ? load<i8>(a) < load<i8>(b) : shared < 16 && load<u8>(a + shared) < load<u8>(b + shared);
  }
  if (kind === KIND_INT) return load<i32>(a) < load<i32>(b);
  return kind === KIND_BOOLEAN ? load<u8>(a) < load<u8>(b) : load<i64>(a) < load<i64>(b);
}

/** The places of the least and the greatest value that `findExtremes` last saw. */
export let least = 0;
export let greatest = 0;

/** `isCompared` has a zero for each entry. */
export function findExtremes(ids: i32, count: i32, starts: i32, kind: i32, isCompared: i32): void {
  least = load<i32>(starts + 4 * load<i32>(ids));
  greatest = least;
  for (let index = 1; index < count; index++) {
    const id = load<i32>(ids + 4 * index);
    if (load<u8>(isCompared + id) === 1) continue;
    store<u8>(isCompared + id, 1);
    const value = load<i32>(starts + 4 * id);
    if (isLess(kind, greatest, value)) greatest = value;
    else if (isLess(kind, value, least)) least = value;
  }
}
