/**
 * The canonical spelling of each kind of value, as in `lib/core/model/json-values.ts`. Every function takes the place of a
 * value's first byte, and gives the place after its last. If it does not match, it gives about how far it got, negated.
 */

import {
  BACKSLASH,
  CLOSE_BRACE,
  COMMA,
  controlsIn,
  DOT,
  digitAt,
  digitsValue,
  MINUS,
  NULL_WORD,
  PLUS,
  QUOTE,
  TRUE_WORD,
  twoDigitsAt,
  ZERO,
} from './bytes';

const MAX_DECIMAL_BYTES = 100;
const MAX_EXPONENT_DIGITS = 3;
const MAX_SAFE_INTEGER: u64 = 9_007_199_254_740_991;

/** `{"Key":` and `,"Value":` */
export const KEY_PREFIX_BYTES = 7;
export const VALUE_PREFIX_BYTES = 9;

function digitsEnd(start: i32): i32 {
  let at = start;
  while (true) {
    const others = i8x16.bitmask(i8x16.gt_u(i8x16.sub(v128.load(at), i8x16.splat(ZERO)), i8x16.splat(9)));
    if (others !== 0) return at + ctz(others);
    at += 16;
  }
}

function wholeEnd(start: i32): i32 {
  if (load<u8>(start) === ZERO) return start + 1;
  const end = digitsEnd(start);
  return end === start ? -start : end;
}

export function longEnd(start: i32): i32 {
  const end = wholeEnd(start);
  if (end < 0 || end - start < 16) return end;
  return end - start === 16 && digitsValue(start, end) <= MAX_SAFE_INTEGER ? end : -end;
}

export function intEnd(start: i32): i32 {
  const sign = load<u8>(start) === MINUS ? 1 : 0;
  const first = start + sign;
  const end = wholeEnd(first);
  if (end < 0 || end - first < 10) return end;
  return end - first === 10 && digitsValue(first, end) <= (0x7fffffff as u64) + sign ? end : -end;
}

export function decimalEnd(start: i32): i32 {
  let end = wholeEnd(load<u8>(start) === MINUS ? start + 1 : start);
  if (end < 0) return end;
  if (load<u8>(end) === DOT) {
    const fraction = end + 1;
    end = digitsEnd(fraction);
    if (end === fraction) return -end;
  }
  if ((load<u8>(end) | 0x20) === 0x65) {
    const exponent = load<u8>(end + 1) === MINUS || load<u8>(end + 1) === PLUS ? end + 2 : end + 1;
    end = digitsEnd(exponent);
    if (end === exponent || end - exponent > MAX_EXPONENT_DIGITS) return -end;
  }
  return end - start <= MAX_DECIMAL_BYTES ? end : -end;
}

/** The value of four hex digits, or -1. */
export function hexValue(start: i32): i32 {
  let value = 0;
  for (let at = start; at < start + 4; at++) {
    const letter = ((load<u8>(at) | 0x20) as u32) - 0x61;
    if (digitAt(at) < 10) value = value * 16 + digitAt(at);
    else if (letter < 6) value = value * 16 + 10 + letter;
    else return -1;
  }
  return value;
}

/** The byte that a backslash and this letter stand for, or 0. */
export function escapedByte(letter: u8): u8 {
  if (letter === QUOTE || letter === BACKSLASH || letter === 0x2f) return letter;
  if (letter === 0x62) return 0x08;
  if (letter === 0x66) return 0x0c;
  if (letter === 0x6e) return 0x0a;
  if (letter === 0x72) return 0x0d;
  return letter === 0x74 ? 0x09 : 0;
}

export function isUnicodeEscape(at: i32): bool {
  return load<u8>(at) === BACKSLASH && load<u8>(at + 1) === 0x75 && hexValue(at + 2) >= 0;
}

/** The first quote, backslash or control character. */
export function plainTextEnd(start: i32): i32 {
  let at = start;
  while (true) {
    const bytes = v128.load(at);
    const marks = v128.or(i8x16.eq(bytes, i8x16.splat(QUOTE)), i8x16.eq(bytes, i8x16.splat(BACKSLASH)));
    const found = i8x16.bitmask(marks) | controlsIn(bytes);
    if (found !== 0) return at + ctz(found);
    at += 16;
  }
}

function escapedStringEnd(firstEscape: i32): i32 {
  let at = firstEscape;
  while (load<u8>(at) === BACKSLASH && (escapedByte(load<u8>(at + 1)) !== 0 || isUnicodeEscape(at))) {
    at = plainTextEnd(at + 2);
  }
  return load<u8>(at) === QUOTE ? at + 1 : -at;
}

/** Whether the bytes are valid UTF-8 is the caller's check. */
export function stringEnd(start: i32): i32 {
  if (load<u8>(start) !== QUOTE) return -start;
  const end = plainTextEnd(start + 1);
  return load<u8>(end) === QUOTE ? end + 1 : escapedStringEnd(end);
}

function daysInMonth(year: i32, month: i32): i32 {
  if (month === 2) return year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 29 : 28;
  return month === 4 || month === 6 || month === 9 || month === 11 ? 30 : 31;
}

/** Whether each of eight bytes lies between those of two little-endian words. */
function isBetween(at: i32, lowest: i64, highest: i64): bool {
  const bytes = v128.load64_splat(at);
  return i8x16.all_true(i8x16.eq(bytes, i8x16.min_u(i8x16.max_u(bytes, i64x2.splat(lowest)), i64x2.splat(highest))));
}

export function timestampEnd(start: i32): i32 {
  // From `"0000-00-00 00:00:00.000` to `"9999-19-39 29:59:59.999`.
  const isShaped =
    isBetween(start, 0x30302d3030303022, 0x39312d3939393922) &&
    isBetween(start + 8, 0x303a30302030302d, 0x353a39322039332d) &&
    isBetween(start + 16, 0x3030302e30303a30, 0x3939392e39353a39);
  if (!isShaped) return -start;
  const year = twoDigitsAt(start + 1) * 100 + twoDigitsAt(start + 3);
  const month = twoDigitsAt(start + 6);
  const day = twoDigitsAt(start + 9);
  const isDate = year >= 1 && month >= 1 && month <= 12 && day >= 1 && day <= daysInMonth(year, month);
  const end = digitsEnd(start + 24);
  return isDate && twoDigitsAt(start + 12) < 24 && end <= start + 30 && load<u8>(end) === QUOTE ? end + 1 : -end;
}

export function booleanEnd(start: i32): i32 {
  if (load<u32>(start) === TRUE_WORD) return start + 4;
  return load<u8>(start) === 0x66 && load<u32>(start + 1) === 0x65736c61 ? start + 5 : -start;
}

function attributeEnd(start: i32): i32 {
  if (load<u64>(start) << 8 !== 0x3a2279654b227b00) return -start;
  const keyEnd = intEnd(start + KEY_PREFIX_BYTES);
  if (keyEnd < 0) return keyEnd;
  if (load<u8>(keyEnd) !== COMMA || load<u64>(keyEnd + 1) !== 0x3a2265756c615622) return -keyEnd;
  const value = keyEnd + VALUE_PREFIX_BYTES;
  const end = load<u32>(value) === NULL_WORD ? value + 4 : stringEnd(value);
  if (end < 0) return end;
  return load<u8>(end) === CLOSE_BRACE ? end + 1 : -end;
}

/** `[{"Key":1,"Value":"text"},…]`, which may be empty. A value may be null. */
export function attributesEnd(start: i32): i32 {
  if (load<u8>(start) !== 0x5b) return -start;
  if (load<u8>(start + 1) === 0x5d) return start + 2;
  let at = start;
  do {
    at = attributeEnd(at + 1);
    if (at < 0) return at;
  } while (load<u8>(at) === COMMA);
  return load<u8>(at) === 0x5d ? at + 1 : -at;
}
