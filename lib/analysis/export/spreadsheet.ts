/** A spreadsheet guesses the type of every CSV cell, quoted or not. */
import type { ScannedBatch } from '../../core/kernel/scanned-batch.js';
import type { Column } from '../../core/model/columns.js';
import type { Row } from '../query/result.js';

/** Text that it may take for a number, a date or a truth value, such as `1042`, `3-11`, `DEC22` or `TRUE`. */
const CONVERTIBLE = /^[\s$(.-]*\d|^(true|false)$|^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[\s/-]*\d/i;

/** Ids that do not survive being taken for a number: it keeps 15 digits, and no leading zero. */
const FRAGILE_ID = /(?:\d{16,}|0\d+|\d+e\d+)/.source;
const FRAGILE = new RegExp(`^${FRAGILE_ID}$`, 'i');
const FRAGILE_IN_ROWS = new RegExp(`\t"${FRAGILE_ID}"\t`, 'i');

export const rowsHaveFragileId = ({ abbreviated }: ScannedBatch): boolean =>
  FRAGILE_IN_ROWS.test(abbreviated.toString('latin1'));

export const hasFragileId = (row: Row, columns: readonly Column[]): boolean =>
  row.some((cell, index) => cell !== null && columns[index]!.type === 'string' && FRAGILE.test(cell));

/** Marks such text as `csvLines` marks formulas. */
export const keepTextAsText = (row: Row, columns: readonly Column[]): Row =>
  row.map((cell, index) =>
    cell !== null && columns[index]!.type === 'string' && CONVERTIBLE.test(cell) ? `'${cell}` : cell,
  );
