/** Scanned rows as the packed rows of `lib/tables/parquet/write/row-packer.ts`. Each function gives the end of its output. */

import {
  COLUMN_BYTES,
  EDGES,
  KEY_TAG,
  KIND_AT,
  KIND_BOOLEAN,
  KIND_DECIMAL,
  KIND_INT,
  KIND_LONG,
  KIND_STRING,
  KIND_TIMESTAMP,
  PLACES,
  ROW_END_TAG,
  ROW_START,
  VALUE_TAG,
} from '../layout';
import { copy, digitsValue, MINUS, QUOTE, TRUE_WORD } from './bytes';
import { writeDecimal } from './decimal';
import { timestampValue } from './timestamp';
import { writeUnescaped } from './unescape';
import { intEnd, KEY_PREFIX_BYTES, plainTextEnd, stringEnd, VALUE_PREFIX_BYTES } from './values';

const HEADER_BYTES = 4;

/** Puts the header before a value that is already written, and zeros after it. */
function close(tag: i32, byteLength: i32, target: i32): i32 {
  store<i32>(target, tag | (byteLength << 8));
  store<i32>(target + byteLength, 0, HEADER_BYTES);
  return target + HEADER_BYTES + ((byteLength + 3) & ~3);
}

function packString(tag: i32, start: i32, end: i32, target: i32): i32 {
  const text = target + HEADER_BYTES;
  const hasEscapes = plainTextEnd(start + 1) < end - 1;
  const textEnd = hasEscapes ? writeUnescaped(start + 1, end - 1, text) : copy(start + 1, end - 1, text);
  return close(tag, textEnd - text, target);
}

function packInt(tag: i32, start: i32, end: i32, target: i32): i32 {
  const value = load<u8>(start) === MINUS ? -digitsValue(start + 1, end) : digitsValue(start, end);
  store<i32>(target, value as i32, HEADER_BYTES);
  return close(tag, 4, target);
}

function packAttributes(tag: i32, start: i32, end: i32, output: i32): i32 {
  let target = close(tag, 4, output);
  let count = 0;
  for (let item = start + 1; item < end - 1; count++) {
    const keyEnd = intEnd(item + KEY_PREFIX_BYTES);
    target = packInt(KEY_TAG, item + KEY_PREFIX_BYTES, keyEnd, target);
    const value = keyEnd + VALUE_PREFIX_BYTES;
    const hasValue = load<u8>(value) === QUOTE;
    const valueEnd = hasValue ? stringEnd(value) : value + 4;
    if (hasValue) target = packString(VALUE_TAG, value, valueEnd, target);
    item = valueEnd + 2;
  }
  store<i32>(output, count, HEADER_BYTES);
  return target;
}

function packValue(field: i32, kind: i32, start: i32, end: i32, fractionDigits: i32, target: i32): i32 {
  if (kind === KIND_STRING) return packString(field, start, end, target);
  if (kind === KIND_DECIMAL) {
    writeDecimal(start, end, target + HEADER_BYTES);
    return close(field, 16, target);
  }
  if (kind === KIND_LONG || kind === KIND_TIMESTAMP) {
    const value = kind === KIND_LONG ? (digitsValue(start, end) as i64) : timestampValue(start, end, fractionDigits);
    store<i64>(target, value, HEADER_BYTES);
    return close(field, 8, target);
  }
  if (kind === KIND_BOOLEAN) {
    store<u8>(target, load<u32>(start) === TRUE_WORD ? 1 : 0, HEADER_BYTES);
    return close(field, 1, target);
  }
  return kind === KIND_INT ? packInt(field, start, end, target) : packAttributes(field, start, end, target);
}

export function packRows(rowCount: i32, origin: i32, columns: i32, count: i32, output: i32, fractionDigits: i32): i32 {
  let target = output;
  for (let index = 0, places = PLACES; index < rowCount; index++, places += 4 * (EDGES + count + 1)) {
    const row = origin + load<i32>(places, 4 * ROW_START);
    for (let field = 0; field < count; field++) {
      const start = row + load<i32>(places + 4 * field, 4 * EDGES);
      const end = row + load<i32>(places + 4 * field, 4 * EDGES + 4) - 1;
      if (start === end) continue;
      target = packValue(field, load<u8>(columns + field * COLUMN_BYTES, KIND_AT), start, end, fractionDigits, target);
    }
    target = close(ROW_END_TAG, 0, target);
  }
  return target;
}
