export const TAB: u8 = 0x09;
export const NEWLINE: u8 = 0x0a;
export const CARRIAGE_RETURN: u8 = 0x0d;
export const QUOTE: u8 = 0x22;
export const PLUS: u8 = 0x2b;
export const COMMA: u8 = 0x2c;
export const MINUS: u8 = 0x2d;
export const DOT: u8 = 0x2e;
export const ZERO: u8 = 0x30;
export const BACKSLASH: u8 = 0x5c;
export const CLOSE_BRACE: u8 = 0x7d;

// Four letters as one little-endian word.
export const NULL_WORD: u32 = 0x6c6c756e;
export const TRUE_WORD: u32 = 0x65757274;

/** Ten or more for anything but a digit. */
export function digitAt(at: i32): u32 {
  return (load<u8>(at) as u32) - ZERO;
}

export function twoDigitsAt(at: i32): i32 {
  return digitAt(at) * 10 + digitAt(at + 1);
}

/** Exact for up to 19 digits. */
export function digitsValue(start: i32, end: i32): u64 {
  let value: u64 = 0;
  for (let at = start; at < end; at++) value = value * 10 + digitAt(at);
  return value;
}

/** One bit for each of 16 bytes that is below a space. */
export function controlsIn(bytes: v128): i32 {
  return i8x16.bitmask(i8x16.lt_u(bytes, i8x16.splat(0x20)));
}

/** The place after the next newline, or `limit`. */
export function lineEnd(start: i32, limit: i32): i32 {
  for (let at = start; at < limit; at += 16) {
    const found = i8x16.bitmask(i8x16.eq(v128.load(at), i8x16.splat(NEWLINE)));
    if (found !== 0) return at + ctz(found) + 1;
  }
  return limit;
}

/** Gives the place after the copy. It may overwrite up to 16 bytes beyond that. */
export function copy(start: i32, end: i32, target: i32): i32 {
  let offset = 0;
  do {
    v128.store(target + offset, v128.load(start + offset));
    offset += 16;
  } while (start + offset < end);
  return target + end - start;
}
