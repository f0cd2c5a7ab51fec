/** Sorts packed rows into columns, each in Parquet's PLAIN encoding. The caller chooses where everything lies. */

import {
  KEY_TAG,
  ROW_END_TAG,
  SPELL_PREFIXED,
  SPELL_WIDENED,
  TAG_BYTES,
  TAG_COUNTS,
  TAG_SPELLINGS,
  TAG_TARGETS,
  VALUE_TAG,
} from '../layout';
import { copy } from './bytes';

function nextItem(item: i32, header: i32): i32 {
  return item + 4 + (((header >>> 8) + 3) & ~3);
}

function addTo(place: i32, amount: i32): void {
  store<i32>(place, load<i32>(place) + amount);
}

/** Counts each tag's values and their bytes, and notes where each row starts and its time. Gives the number of rows. */
export function surveyRows(start: i32, end: i32, timeTag: i32, rowStarts: i32, times: i32): i32 {
  let rows = 0;
  for (let item = start; item < end; rows++) {
    store<i32>(rowStarts + 4 * rows, item);
    for (let tag = 0; tag !== ROW_END_TAG; ) {
      const header = load<i32>(item);
      tag = header & 0xff;
      addTo(TAG_COUNTS + 4 * tag, 1);
      addTo(TAG_BYTES + 4 * tag, header >>> 8);
      if (tag === timeTag) store<i64>(times + 8 * rows, load<i64>(item, 4));
      item = nextItem(item, header);
    }
  }
  return rows;
}

/**
 * Appends each value to its tag's target, which needs 16 spare bytes. `present` gets a 1 for each: by column and row,
 * and from `valuesPresent` on by attribute.
 */
export function scatterRows(rowStarts: i32, rows: i32, present: i32, valuesPresent: i32): void {
  let attribute = valuesPresent - 1;
  for (let row = 0; row < rows; row++) {
    let item = load<i32>(rowStarts + 4 * row);
    for (let header = load<i32>(item); (header & 0xff) !== ROW_END_TAG; header = load<i32>(item)) {
      const tag = header & 0xff;
      const spelling = load<i32>(4 * tag, TAG_SPELLINGS);
      const target = load<i32>(4 * tag, TAG_TARGETS);
      let end = target + 8;
      if (spelling === SPELL_WIDENED) {
        store<i64>(target, load<i32>(item, 4));
      } else {
        store<i32>(target, header >>> 8);
        end = copy(item + 4, item + 4 + (header >>> 8), target + (spelling === SPELL_PREFIXED ? 4 : 0));
      }
      store<i32>(4 * tag, end, TAG_TARGETS);
      if (tag < KEY_TAG) store<u8>(present + tag * rows + row, 1);
      else if (tag === VALUE_TAG) store<u8>(attribute, 1);
      else attribute++;
      item = nextItem(item, header);
    }
  }
}
