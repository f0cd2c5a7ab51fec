import { cellReader, resultColumns } from '../../analysis/export/cells.js';
import { csvOfRows } from '../../analysis/export/csv-rows.js';
import { hasFragileId, keepTextAsText, rowsHaveFragileId } from '../../analysis/export/spreadsheet.js';
import { csvLines } from '../../analysis/query/csv.js';
import type { Row } from '../../analysis/query/result.js';
import { scanned } from '../../core/kernel/batch-builder.js';
import type { Column, TableSchema } from '../../core/model/columns.js';
import type { RecordBatch } from '../../core/model/records.js';
import { resultText } from './print-result.js';
import { printableLines } from './terminal.js';

export type ExportStyle = 'csv' | 'spreadsheet' | 'json';

/** Without it, Excel reads UTF-8 in the local code page. */
const BYTE_ORDER_MARK = '\ufeff';

/** Spells rows in the style of `--output`, and counts them. */
export class ExportText {
  rows = 0;
  hasFragileId = false;

  constructor(
    private readonly style: ExportStyle,
    private readonly isTerminal: boolean,
  ) {}

  async *ofCells(columns: readonly Column[], batches: AsyncIterable<Row[]>): AsyncIterable<string> {
    if (this.style === 'spreadsheet') yield BYTE_ORDER_MARK;
    const result = { columns: resultColumns(columns), batches: this.prepare(columns, batches) };
    yield* resultText(result, this.style === 'json' ? 'json' : 'csv', this.isTerminal);
  }

  async *ofStoredLines(schema: TableSchema, batches: AsyncIterable<RecordBatch>): AsyncIterable<string | Buffer> {
    if (this.style === 'json') {
      for await (const { lines, ends } of batches) {
        this.rows += ends.length;
        yield this.isTerminal ? printableLines(lines.toString()) : lines;
      }
      return;
    }
    const cellsOf = cellReader(schema);
    if (this.style === 'csv' && !this.isTerminal) {
      yield csvLines([schema.columns.map(({ name }) => name)]);
      for await (const records of batches) {
        const batch = scanned(records, schema);
        this.rows += batch.sequences.length;
        this.hasFragileId ||= rowsHaveFragileId(batch);
        yield csvOfRows(batch, (line) => csvLines(cellsOf(line)));
      }
      return;
    }
    async function* cells() {
      for await (const { lines } of batches) yield cellsOf(lines);
    }
    yield* this.ofCells(schema.columns, cells());
  }

  private async *prepare(columns: readonly Column[], batches: AsyncIterable<Row[]>): AsyncIterable<Row[]> {
    for await (const rows of batches) {
      this.rows += rows.length;
      this.hasFragileId ||= this.style === 'csv' && rows.some((row) => hasFragileId(row, columns));
      yield this.style === 'spreadsheet' ? rows.map((row) => keepTextAsText(row, columns)) : rows;
    }
  }
}
