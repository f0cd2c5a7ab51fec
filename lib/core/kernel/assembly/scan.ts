import {
  ABSENT_LENGTH_AT,
  COLUMN_BYTES,
  ENDS,
  KEY_LENGTH_AT,
  KIND_AT,
  KIND_BOOLEAN,
  KIND_DECIMAL,
  KIND_INT,
  KIND_LONG,
  KIND_STRING,
  KIND_TIMESTAMP,
  STARTS,
} from '../layout';
import { CLOSE_BRACE, COMMA, lineEnd, NEWLINE } from './bytes';
import { attributesEnd, booleanEnd, decimalEnd, intEnd, longEnd, stringEnd, timestampEnd } from './values';

/** A bit for each column of the line last scanned that has a value. */
export let present: u64 = 0;

export function startOf(field: i32): i32 {
  return load<i32>(4 * field, STARTS);
}

export function endOf(field: i32): i32 {
  return load<i32>(4 * field, ENDS);
}

function valueEnd(kind: i32, start: i32): i32 {
  if (kind === KIND_DECIMAL) return decimalEnd(start);
  if (kind === KIND_LONG) return longEnd(start);
  if (kind === KIND_TIMESTAMP) return timestampEnd(start);
  if (kind === KIND_BOOLEAN) return booleanEnd(start);
  return kind === KIND_INT ? intEnd(start) : attributesEnd(start);
}

/**
 * Finds the first `count` values of a line, and notes where each lies, plus `shift`. Gives the place after the last,
 * or about how far it got, negated. One comparison checks a key and tells whether its value is absent.
 */
export function scanFields(start: i32, columns: i32, count: i32, shift: i32): i32 {
  let at = start;
  let found: u64 = 0;
  for (let field = 0, column = columns; field < count; field++, column += COLUMN_BYTES) {
    const head = i8x16.bitmask(i8x16.eq(v128.load(at), v128.load(column)));
    const tail = i8x16.bitmask(i8x16.eq(v128.load(at, 16), v128.load(column, 16)));
    const matching = ctz(~(head | (tail << 16)));
    const absentLength = load<u8>(column, ABSENT_LENGTH_AT) as i32;
    const value = at + load<u8>(column, KEY_LENGTH_AT);
    if (matching >= absentLength) {
      at += absentLength;
    } else {
      if (at + matching < value) return -at;
      const kind = load<u8>(column, KIND_AT) as i32;
      at = kind === KIND_STRING ? stringEnd(value) : valueEnd(kind, value);
      if (at < 0) return at;
      found |= (1 as u64) << field;
    }
    store<i32>(4 * field, value + shift, STARTS);
    store<i32>(4 * field, at + shift, ENDS);
  }
  present = found;
  return at;
}

/** The place after the line that goes on at `from`, which is negated unless it ends like an object. */
function objectLineEnd(from: i32, limit: i32): i32 {
  const end = lineEnd(from, limit);
  return load<u8>(end - 1) === NEWLINE && load<u8>(end - 2) === CLOSE_BRACE ? end : -end;
}

/** Like `scanFields`, but gives the place of the next line. The rest of this one is not checked. */
export function scanThrough(start: i32, columns: i32, count: i32, shift: i32, limit: i32): i32 {
  const end = scanFields(start, columns, count, shift);
  return end < 0 ? end : objectLineEnd(end, limit);
}

/** The place after a line whose last value ends at `end`. Only unknown fields may follow that value. */
export function lineEndAfter(end: i32, limit: i32): i32 {
  if (load<u8>(end) === CLOSE_BRACE && load<u8>(end + 1) === NEWLINE) return end + 2;
  return load<u8>(end) === COMMA ? objectLineEnd(end, limit) : -end;
}

/** For all the columns. */
export function scanLine(start: i32, columns: i32, count: i32, shift: i32, limit: i32): i32 {
  const end = scanFields(start, columns, count, shift);
  return end < 0 ? end : lineEndAfter(end, limit);
}
