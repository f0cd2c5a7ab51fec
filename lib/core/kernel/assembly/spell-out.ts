/** Turns abbreviated lines into canonical ones. They have a tab for each key, and nothing for an absent value. */

import { ABSENT_LENGTH_AT, COLUMN_BYTES, INPUT, KEY_LENGTH_AT, NEVER_ABSENT } from '../layout';
import { controlsIn, copy, lineEnd, TAB } from './bytes';

const NULL_BYTES = 4;

/** Gives the end of the output, or the place, negated, at which a line is abbreviated wrongly. */
export function spellOut(limit: i32, columns: i32, count: i32, output: i32): i32 {
  const lastColumn = columns + (count - 1) * COLUMN_BYTES;
  let target = output;
  for (let at = INPUT; at < limit; ) {
    if (load<u8>(at) === TAB) {
      for (let column = columns; ; column += COLUMN_BYTES) {
        v128.store(target, v128.load(column));
        v128.store(target, v128.load(column, 16), 16);
        at++;
        if (column !== lastColumn && load<u8>(at) === TAB) {
          const absentLength = load<u8>(column, ABSENT_LENGTH_AT) as i32;
          target += absentLength === NEVER_ABSENT ? load<u8>(column, KEY_LENGTH_AT) + NULL_BYTES : absentLength;
          continue;
        }
        target += load<u8>(column, KEY_LENGTH_AT);
        if (column === lastColumn) break;
        let length = 0;
        do {
          const bytes = v128.load(at);
          v128.store(target, bytes);
          length = ctz(controlsIn(bytes) | 0x10000);
          at += length;
          target += length;
        } while (length === 16);
        if (load<u8>(at) !== TAB) return -at;
      }
    }
    const end = lineEnd(at, limit);
    target = copy(at, end, target);
    at = end;
  }
  return target;
}
