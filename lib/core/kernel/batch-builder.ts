import type { TableSchema } from '../model/columns.js';
import { typeIndexAt } from '../model/message-types.js';
import { BLOCK_BYTES, columnsOf, kernel, type Rows, workspace } from './kernel.js';
import { INPUT, MAX_ROWS, PADDING_BYTES, PLACES, ROW_END, ROW_START, SOURCE_END, TYPE } from './layout.js';
import { FIRST_WINDOW_BYTES, malformedLine } from './line-scanner.js';
import { type Lines, placesPerRow, RowCursor, ScannedBatch } from './scanned-batch.js';

interface ScanOptions {
  readonly mayEndInCrlf?: boolean;
  /** Is shown each row, and the offset after its line. Scanning ends before a row that it refuses. */
  readonly accepts?: (row: RowCursor, lineEnd: number) => boolean;
}

/** Gathers the rows of a `ScannedBatch`, in memory that it uses again for the next. */
export class BatchBuilder implements Rows {
  text = Buffer.allocUnsafeSlow(0);
  places = new Int32Array(0);
  rowCount = 0;
  /** How much of `text` is in use. */
  length = 0;
  protected readonly rowPlaces: number;
  private readonly cursor = new RowCursor();

  constructor(readonly schema: TableSchema) {
    this.rowPlaces = placesPerRow(schema);
  }

  /** Makes room for so many more bytes and rows, so that no write has to check. */
  reserve(byteCount: number, rowCount = 1): void {
    if (this.length + byteCount > this.text.length) {
      const larger = Buffer.allocUnsafeSlow(2 * (this.length + byteCount));
      this.text.copy(larger, 0, 0, this.length);
      this.text = larger;
    }
    const placeCount = (this.rowCount + rowCount) * this.rowPlaces;
    if (placeCount > this.places.length) {
      const larger = new Int32Array(2 * placeCount);
      larger.set(this.places);
      this.places = larger;
    }
  }

  /** Adds the canonical lines from `start` on, and gives the offset after the last of them. */
  scan(source: Buffer, start: number, limit: number, { mayEndInCrlf = false, accepts }: ScanOptions = {}): number {
    const { schema, rowPlaces, cursor } = this;
    const typeColumn = schema.columns.findIndex(({ name }) => name === 'Type');
    const columns = columnsOf(schema.name);
    let end = start;
    // The window begins small, since the very first line may be the one that is not canonical.
    for (let windowBytes = FIRST_WINDOW_BYTES; end < limit; ) {
      const windowStart = end;
      const windowEnd = Math.min(limit, windowStart + windowBytes);
      const filled = workspace.fill(source, windowStart, windowEnd);
      const { output } = workspace;
      const reached = kernel.scanRows(filled, columns, schema.columns.length, output, schema.timeColumn, +mayEndInCrlf);
      const found = kernel.rowCount.value;
      const first = this.rowCount;
      this.copyRows(workspace.bytes, output, workspace.words.subarray(PLACES / 4, PLACES / 4 + found * rowPlaces));
      for (let index = first; index < first + found; index++) {
        const at = index * rowPlaces;
        const row = cursor.moveTo(this, index);
        this.places[at + TYPE] =
          typeColumn < 0 ? -1 : typeIndexAt(row.text, row.start(typeColumn), row.end(typeColumn));
        const lineEnd = windowStart + this.places[at + SOURCE_END]!;
        if (accepts && !accepts(row, lineEnd)) {
          this.rowCount = index;
          this.length = this.places[at + ROW_START]!;
          return end;
        }
        end = lineEnd;
      }
      // Near the window's end, the kernel may have seen padding where a line goes on.
      const isCutShort = windowEnd < limit && windowStart + reached - INPUT + PADDING_BYTES > windowEnd;
      if (!isCutShort && found < MAX_ROWS) break;
      windowBytes = found === 0 ? 2 * windowBytes : Math.min(4 * windowBytes, BLOCK_BYTES);
    }
    return end;
  }

  add({ text, places }: Rows, from = 0, to = places.length / this.rowPlaces): this {
    this.copyRows(text, 0, places.subarray(from * this.rowPlaces, to * this.rowPlaces));
    return this;
  }

  /** Gives the rows added since the last call, if there are any. The caller may have their lines already. */
  take(spelled?: Lines): ScannedBatch | undefined {
    const { schema, rowCount, cursor } = this;
    if (rowCount === 0) return undefined;
    const sequences = new Float64Array(rowCount);
    for (let index = 0; index < rowCount; index++) {
      sequences[index] = cursor.moveTo(this, index).long(schema.sequenceColumn);
    }
    const text = Buffer.from(this.text.subarray(0, this.length));
    const places = this.places.slice(0, rowCount * this.rowPlaces);
    this.clear();
    return new ScannedBatch(schema, text, places, sequences, spelled);
  }

  clear(): this {
    this.rowCount = 0;
    this.length = 0;
    return this;
  }

  /** The rows' own offsets count from `origin`. */
  private copyRows(text: Buffer, origin: number, added: Int32Array): void {
    if (added.length === 0) return;
    const { rowPlaces } = this;
    const [start, end] = [added[ROW_START]!, added[added.length - rowPlaces + ROW_END]!];
    this.reserve(end - start, added.length / rowPlaces);
    const { places } = this;
    const first = this.rowCount * rowPlaces;
    places.set(added, first);
    for (let at = first; at < first + added.length; at += rowPlaces) {
      places[at + ROW_START]! += this.length - start;
      places[at + ROW_END]! += this.length - start;
    }
    this.length += text.copy(this.text, this.length, origin + start, origin + end);
    this.rowCount += added.length / rowPlaces;
  }
}

const builders = new Map<TableSchema, BatchBuilder>();

/** An empty builder, for a caller that takes its rows before it waits for anything. */
export function sharedBuilder(schema: TableSchema): BatchBuilder {
  if (!builders.has(schema)) builders.set(schema, new BatchBuilder(schema));
  return builders.get(schema)!.clear();
}

/** Scans lines, of which there is at least one, unless that has been done. Throws at a line that is not canonical. */
export function scanned(batch: Pick<Lines, 'lines'>, schema: TableSchema): ScannedBatch {
  if (batch instanceof ScannedBatch) return batch;
  const { lines } = batch;
  const builder = sharedBuilder(schema);
  const ends: number[] = [];
  const end = builder.scan(lines, 0, lines.length, { accepts: (_, lineEnd) => ends.push(lineEnd) > 0 });
  if (end < lines.length) throw malformedLine(end);
  return builder.take({ lines, ends: new Uint32Array(ends) })!;
}
