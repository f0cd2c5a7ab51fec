import { BatchBuilder } from '../core/kernel/batch-builder.js';
import { EDGES, HOUR, ROW_END, ROW_START, TYPE } from '../core/kernel/layout.js';
import type { RowCursor } from '../core/kernel/scanned-batch.js';
import { QUOTE } from '../core/model/json-values.js';
import type { Spelling } from './message.js';

const TAB = 0x09;
const ABSENT_LAST_VALUE = 'null';
const LINE_END = '}\n';

/** Writes rows that need no scan. Give a row's values in the order of their columns; the others are absent. */
export class RowBuffer extends BatchBuilder {
  private readonly columnCount = this.schema.columns.length;
  private nextColumn = 0;
  private rowStart = 0;

  /** Makes room for the rest of a row whose values have at most so many bytes. */
  reserveValues(byteCount: number): void {
    this.reserve(this.columnCount + ABSENT_LAST_VALUE.length + LINE_END.length + byteCount);
  }

  /** The caller then writes the value. */
  begin(column: number): void {
    const { text, places, nextColumn } = this;
    if (nextColumn === 0) this.rowStart = this.length;
    const edges = this.rowCount * this.rowPlaces + EDGES;
    let at = this.length;
    for (let each = nextColumn; each <= column; each++) {
      text[at++] = TAB;
      places[edges + each] = at - this.rowStart;
    }
    this.length = at;
    this.nextColumn = column + 1;
  }

  writeByte(byte: number): void {
    this.text[this.length++] = byte;
  }

  write(spelling: Spelling, start = 0, end = spelling.length): void {
    const { text } = this;
    let at = this.length;
    for (let index = start; index < end; index++) text[at++] = spelling.charCodeAt(index);
    this.length = at;
  }

  put(column: number, value: Spelling, start = 0, end = value.length): void {
    this.begin(column);
    this.write(value, start, end);
  }

  /** For text that needs no escapes. */
  quote(column: number, text: string): void {
    this.begin(column);
    this.writeByte(QUOTE);
    this.write(text);
    this.writeByte(QUOTE);
  }

  copy(column: number, row: RowCursor, field: number): void {
    this.begin(column);
    const { text } = this;
    const source = row.text;
    let at = this.length;
    for (let index = row.start(field), end = row.end(field); index < end; index++) text[at++] = source[index]!;
    this.length = at;
  }

  endRow(hour: number, typeIndex = -1): void {
    const { places, columnCount } = this;
    if (this.nextColumn < columnCount) this.begin(columnCount - 1);
    const at = this.rowCount++ * this.rowPlaces;
    const valuesEnd = this.length - this.rowStart;
    places[at + EDGES + columnCount] = valuesEnd + 1;
    if (places[at + EDGES + columnCount - 1] === valuesEnd) this.write(ABSENT_LAST_VALUE);
    this.write(LINE_END);
    places[at + ROW_START] = this.rowStart;
    places[at + ROW_END] = this.length;
    places[at + HOUR] = hour;
    places[at + TYPE] = typeIndex;
    this.nextColumn = 0;
  }
}
