import { BatchBuilder } from '../core/kernel/batch-builder.js';
import { RowCursor } from '../core/kernel/scanned-batch.js';
import { MESSAGE, MESSAGE_COLUMNS, TABLES } from '../core/model/columns.js';
import { CLOSE_BRACE } from '../core/model/json-values.js';
import { MAX_LINE_BYTES } from '../core/model/records.js';
import type { JournalEvent } from './journal.js';
import type { Novelties } from './novelties.js';
import { isPaddedWithZeros } from './timestamps.js';

const TIME_COLUMNS = MESSAGE_COLUMNS.flatMap(({ type }, index) => (type === 'timestamp' ? [index] : []));
const CARRIAGE_RETURN = 0x0d;
const ZERO = 0x30;

/** Shared, because a merge has many readers open, and each takes its events before it waits for anything. */
const rows = new BatchBuilder(TABLES.messages);
const cursor = new RowCursor();

/** Whether the row is a message that is stored exactly as it is. */
function needsNoChange(row: RowCursor): boolean {
  const { text } = row;
  const valuesEnd = row.end(MESSAGE.Attributes) + (row.isAbsent(MESSAGE.Attributes) ? 'null'.length : 0);
  if (row.typeIndex < 0 || text[valuesEnd] !== CLOSE_BRACE || text[row.start(MESSAGE.Sequence)] === ZERO) return false;
  for (const column of TIME_COLUMNS) if (isPaddedWithZeros(text, row.start(column), row.end(column))) return false;
  return true;
}

/** Gathers the events of one file, joining records that follow one another into batches. */
export class EventCollector {
  private events: JournalEvent[] = [];
  private lineNumbers: number[] = [];
  /** The rows' lines, for as long as they are one unchanged stretch of the input. */
  private verbatim: { lines: Buffer; ends: Uint32Array } | undefined;

  constructor(
    private readonly file: string,
    private readonly novelties: Novelties,
  ) {}

  /** Takes the lines from `start` that are canonical, or would be but for CRLF. Gives their end and their number. */
  addCanonical(bytes: Buffer, start: number, limit: number, firstLine: number): { end: number; lines: number } {
    const ends: number[] = [];
    let isVerbatim = rows.rowCount === 0;
    let length = 0;
    const accepts = (row: RowCursor, lineEnd: number): boolean => {
      if (lineEnd - start - length > MAX_LINE_BYTES || !needsNoChange(row)) return false;
      isVerbatim &&= bytes[lineEnd - 2] !== CARRIAGE_RETURN;
      length = lineEnd - start;
      this.note(row, firstLine + ends.length);
      return ends.push(length) > 0;
    };
    const end = rows.scan(bytes, start, limit, { mayEndInCrlf: true, accepts });
    if (end > start) {
      this.verbatim = isVerbatim ? { lines: bytes.subarray(start, end), ends: new Uint32Array(ends) } : undefined;
    }
    return { end, lines: ends.length };
  }

  /** Takes a canonical line. */
  addRewritten(bytes: Buffer, line: number): void {
    if (rows.scan(bytes, 0, bytes.length) !== bytes.length)
      throw new Error(`${this.file}:${line} was rewritten wrongly.`);
    this.note(cursor.moveTo(rows, rows.rowCount - 1), line);
    this.verbatim = undefined;
  }

  add(event: JournalEvent): void {
    this.closeBatches();
    this.events.push(event);
  }

  take(): JournalEvent[] {
    this.closeBatches();
    return this.events.splice(0);
  }

  private note(row: RowCursor, line: number): void {
    this.novelties.enums(row, this.file, line);
    this.lineNumbers.push(line);
  }

  /** A batch has one term, and rising numbers. */
  private closeBatches(): void {
    const all = rows.take(this.verbatim);
    this.verbatim = undefined;
    if (!all) return;
    const { sequences } = all;
    for (let from = 0, to = 1; from < sequences.length; from = to++) {
      const { term } = cursor.moveTo(all, from);
      while (to < sequences.length && sequences[to]! > sequences[to - 1]! && cursor.moveTo(all, to).term === term) to++;
      const lineNumbers = this.lineNumbers.slice(from, to);
      this.events.push({ kind: 'records', batch: all.slice(from, to), file: this.file, lineNumbers });
    }
    this.lineNumbers = [];
  }
}
