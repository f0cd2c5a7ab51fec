/** Lines as the rows of `../scanned-batch.ts`: abbreviated text, and the places of each row's values in it. */

import { EDGES, HOUR, INPUT, MAX_ROWS, PLACES, ROW_END, ROW_START, SOURCE_END } from '../layout';
import { CARRIAGE_RETURN, CLOSE_BRACE, copy, NEWLINE, TAB } from './bytes';
import { endOf, lineEndAfter, present, scanFields, startOf } from './scan';
import { hoursSince1970 } from './timestamp';

const CRLF_ENDING: u32 = (CLOSE_BRACE as u32) | ((CARRIAGE_RETURN as u32) << 8) | ((NEWLINE as u32) << 16);

/** How many lines the last call took. */
export let rowCount = 0;

/** Writes every value but the last. Its loop has no branch on whether a value is there, which no processor could guess. */
function abbreviate(last: i32, edges: i32, row: i32): i32 {
  let target = row;
  for (let field = 0, rest = present; field < last; field++, rest >>= 1) {
    store<u8>(target++, TAB);
    store<i32>(edges + 4 * field, target - row);
    target = copy(startOf(field), startOf(field) + ((endOf(field) - startOf(field)) & -((rest as i32) & 1)), target);
  }
  store<u8>(target++, TAB);
  return target;
}

/** Takes lines up to the first that is not canonical, and gives about how far it has looked. */
export function scanRows(limit: i32, columns: i32, count: i32, output: i32, timeColumn: i32, mayEndInCrlf: bool): i32 {
  const last = count - 1;
  let start = INPUT;
  let row = output;
  rowCount = 0;
  for (let places = PLACES; start < limit && rowCount < MAX_ROWS; places += 4 * (EDGES + count + 1), rowCount++) {
    const valuesEnd = scanFields(start, columns, count, 0);
    if (valuesEnd < 0) return -valuesEnd;
    const isCrlf = mayEndInCrlf && load<u32>(valuesEnd) << 8 === CRLF_ENDING << 8;
    const end = isCrlf ? valuesEnd + 3 : lineEndAfter(valuesEnd, limit);
    if (end < 0) return -end;

    const edges = places + 4 * EDGES;
    const lastValue = abbreviate(last, edges, row);
    const lastLength = (present >> last) & 1 ? valuesEnd - startOf(last) : 0;
    store<i32>(edges + 4 * last, lastValue - row);
    store<i32>(edges + 4 * count, lastValue - row + lastLength + 1);
    store<i32>(places, row - output, 4 * ROW_START);
    row = copy(startOf(last), isCrlf ? end - 1 : end, lastValue);
    store<u8>(row - 1, NEWLINE);
    store<i32>(places, row - output, 4 * ROW_END);
    store<i32>(places, end - INPUT, 4 * SOURCE_END);
    store<i32>(places, hoursSince1970(startOf(timeColumn)), 4 * HOUR);
    start = end;
  }
  return start;
}
