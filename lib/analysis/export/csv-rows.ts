import { RowCursor, type ScannedBatch } from '../../core/kernel/scanned-batch.js';
import { COMMA, NEWLINE, QUOTE } from '../../core/model/json-values.js';
import { lineAt } from '../../core/model/records.js';

const BACKSLASH = 0x5c;
const NEEDS_CARE = -1;

/** No formula begins with one of these. */
const IS_SAFE_START = Uint8Array.from({ length: 256 }, (_, byte) => Number(/\w/.test(String.fromCharCode(byte))));

/** Each of these gives the offset after what it wrote. */
function writeQuoted(text: Buffer, start: number, end: number, output: Buffer, target: number): number {
  let at = target;
  output[at++] = QUOTE;
  for (let index = start; index < end; index++) {
    if (text[index] === QUOTE) output[at++] = QUOTE;
    output[at++] = text[index]!;
  }
  output[at++] = QUOTE;
  return at;
}

function writeRow(row: RowCursor, columnCount: number, output: Buffer, target: number): number {
  const { text } = row;
  let at = target;
  for (let field = 0; field < columnCount; field++) {
    let [start, end] = [row.start(field), row.end(field)];
    const isString = text[start] === QUOTE;
    if (isString && !IS_SAFE_START[text[start + 1]!]) return NEEDS_CARE;
    if (isString) [start, end] = [start + 1, end - 1];
    const cellStart = at;
    let needsQuotes = false;
    for (let index = start; index < end; index++) {
      const byte = text[index]!;
      if (byte === BACKSLASH && isString) return NEEDS_CARE;
      needsQuotes ||= byte === COMMA;
      output[at++] = byte;
    }
    if (needsQuotes) at = writeQuoted(text, start, end, output, cellStart);
    output[at++] = field === columnCount - 1 ? NEWLINE : COMMA;
  }
  return at;
}

/**
 * Rows as CSV, copied byte by byte, which is many times as quick as making cells of them. A row with an escape, or
 * with text that might be taken for a formula, goes to `spell` as a canonical line.
 */
export function csvOfRows(batch: ScannedBatch, spell: (line: Buffer) => string): Buffer {
  // Quoting doubles a byte at most, and one that is not UTF-8 becomes three.
  const output = Buffer.allocUnsafe(3 * batch.abbreviated.length);
  const row = new RowCursor();
  let length = 0;
  for (let index = 0; index < batch.sequences.length; index++) {
    const end = writeRow(row.moveTo(batch, index), batch.schema.columns.length, output, length);
    length = end === NEEDS_CARE ? length + output.write(spell(lineAt(batch, index)), length) : end;
  }
  return output.subarray(0, length);
}
