/**
 * The loops that touch every byte of every line run as WebAssembly, whose 16-byte instructions make them about twice
 * as fast as our best JavaScript. The kernel keeps nothing between calls, and never waits, so all callers share it.
 */

import {
  ABSENT_INT,
  type ColumnType,
  TABLE_NAMES,
  TABLES,
  type TableName,
  type TableSchema,
} from '../model/columns.js';
import { NEWLINE } from '../model/json-values.js';
import * as layout from './layout.js';
import { startKernel } from './start-kernel.js';

/** Rows without their keys. `text` has abbreviated lines, as frames hold them, and `places` has numbers for each row. */
export interface Rows {
  readonly schema: TableSchema;
  readonly text: Buffer;
  /** As `layout.ts` lists them. */
  readonly places: Int32Array;
}

type Scan = (start: number, columns: number, count: number, shift: number, limit: number) => number;
/** Turns the rows at `PLACES`, whose offsets count from `origin`, into something else. Gives the end of that. */
type RowStep = (
  rows: number,
  origin: number,
  columns: number,
  count: number,
  output: number,
  setting: number,
) => number;

type Numbering = [values: number, count: number, width: number, ids: number, starts: number];
type Variables = Record<'rowCount' | 'rounded' | 'clamped' | 'least' | 'greatest', { value: number }>;

interface Exports extends Record<'scanFields' | 'scanThrough' | 'scanLine', Scan>, Variables {
  scanRows(limit: number, columns: number, count: number, output: number, timeColumn: number, crlf: number): number;
  spellOut(limit: number, columns: number, count: number, output: number): number;
  readonly packRows: RowStep;
  surveyRows(start: number, end: number, timeTag: number, rowStarts: number, times: number): number;
  scatterRows(rowStarts: number, rows: number, present: number, valuesPresent: number): void;
  buildDictionary(...args: [...Numbering, dictionary: number, buckets: number, bits: number]): number;
  numberValues(...args: Numbering): void;
  findExtremes(ids: number, count: number, starts: number, kind: number, isCompared: number): void;
  readonly memory: { readonly buffer: ArrayBuffer; grow(pages: number): void };
}

export const KINDS: Record<ColumnType, number> = {
  string: layout.KIND_STRING,
  decimal: layout.KIND_DECIMAL,
  timestamp: layout.KIND_TIMESTAMP,
  boolean: layout.KIND_BOOLEAN,
  attributes: layout.KIND_ATTRIBUTES,
  int: layout.KIND_INT,
  long: layout.KIND_LONG,
};

const PAGE_BYTES = 64 * 1024;
/** Small enough that the input and its output stay in the processor's cache. */
export const BLOCK_BYTES = 64 * 1024;
/**
 * Holds every line of a journal, so only a table that others wrote can make the memory grow. Growing detaches a buffer,
 * after which V8 checks every typed array of the thread for that.
 */
const FIRST_CAPACITY_BYTES = 1024 * 1024;
/** Packing at most doubles a line. Spelling out adds some 1,100 bytes to each, and no line has fewer than 55. */
const outputBytesFor = (inputBytes: number): number => 2 * inputBytes + 24 * BLOCK_BYTES;

export const kernel = startKernel() as Exports;

/** Where the kernel finds a table's columns. */
export const columnsOf = (table: TableName): number =>
  layout.COLUMNS + TABLE_NAMES.indexOf(table) * layout.MAX_COLUMNS * layout.COLUMN_BYTES;

class Workspace {
  bytes: Buffer = Buffer.alloc(0);
  words: Int32Array = new Int32Array(0);
  /** `STARTS`, then `ENDS`. */
  linePlaces: Int32Array = new Int32Array(0);
  /** The number that came with the input, by which a caller can tell that it is still there. */
  ticket = 0;
  /** Where the kernel writes. It moves when the input outgrows its room. */
  output = 0;

  constructor() {
    this.grow(FIRST_CAPACITY_BYTES);
    for (const table of TABLE_NAMES) this.describe(table);
  }

  /** Copies bytes to `INPUT`, and gives the place after them. */
  fill(source: Buffer, start: number, end: number): number {
    const limit = layout.INPUT + end - start;
    if (limit + layout.PADDING_BYTES > this.output) this.grow(2 * (end - start));
    source.copy(this.bytes, layout.INPUT, start, end);
    Uint8Array.prototype.fill.call(this.bytes, 0, limit, limit + layout.PADDING_BYTES);
    this.ticket++;
    return limit;
  }

  /** Runs `step` over the rows, some at a time. `take` gets the output, which is valid only during that call. */
  transform({ schema, text, places }: Rows, step: RowStep, setting: number, take: (output: Buffer) => void): void {
    const rowPlaces = layout.EDGES + schema.columns.length + 1;
    for (let first = 0, next = 0; first < places.length; first = next) {
      const start = places[first + layout.ROW_START]!;
      const limit = Math.min(places.length, first + layout.MAX_ROWS * rowPlaces);
      do next += rowPlaces;
      while (next < limit && places[next + layout.ROW_START]! < start + BLOCK_BYTES);
      this.fill(text, start, places[next - rowPlaces + layout.ROW_END]!);
      this.words.set(places.subarray(first, next), layout.PLACES / 4);
      const [rows, origin] = [(next - first) / rowPlaces, layout.INPUT - start];
      const end = step(rows, origin, columnsOf(schema.name), schema.columns.length, this.output, setting);
      take(this.bytes.subarray(this.output, end));
    }
  }

  /** For a caller that lays out the memory from `INPUT` up to `end` itself. Views that were made before may die. */
  claim(end: number): void {
    const { memory } = kernel;
    const missingBytes = end + layout.PADDING_BYTES - memory.buffer.byteLength;
    this.ticket++;
    if (missingBytes <= 0 && this.bytes.length > 0) return;
    if (missingBytes > 0) memory.grow(Math.ceil(missingBytes / PAGE_BYTES));
    this.bytes = Buffer.from(memory.buffer);
    this.words = new Int32Array(memory.buffer);
    this.linePlaces = new Int32Array(memory.buffer, layout.STARTS, 2 * layout.MAX_COLUMNS);
  }

  private grow(inputBytes: number): void {
    this.output = layout.INPUT + Math.ceil(inputBytes / PAGE_BYTES) * PAGE_BYTES;
    this.claim(this.output + outputBytesFor(inputBytes));
  }

  private describe(table: TableName): void {
    const { columns, timeColumn } = TABLES[table];
    for (const [index, { name, type }] of columns.entries()) {
      const at = columnsOf(table) + index * layout.COLUMN_BYTES;
      const key = `${index === 0 ? '{' : ','}"${name}":`;
      const absent = key + (type === 'int' ? ABSENT_INT : 'null');
      if (absent.length > layout.COLUMN_TEXT_BYTES) throw new Error(`The name ${name} is too long for the kernel.`);
      const mustHaveValue = type === 'long' || index === timeColumn;
      this.bytes.write(absent, at);
      this.bytes[at + layout.KEY_LENGTH_AT] = key.length;
      this.bytes[at + layout.ABSENT_LENGTH_AT] = mustHaveValue ? layout.NEVER_ABSENT : absent.length;
      this.bytes[at + layout.KIND_AT] = KINDS[type];
    }
  }
}

export const workspace = new Workspace();

/** Gives the canonical lines, or nothing if the text is not abbreviated lines of at most `maxBytes` in all. */
export function spellOut(abbreviated: Buffer, { name, columns }: TableSchema, maxBytes: number): Buffer | undefined {
  const lines = Buffer.allocUnsafe(maxBytes);
  let length = 0;
  for (let start = 0, end = 0; start < abbreviated.length; start = end) {
    end = abbreviated.indexOf(NEWLINE, start + BLOCK_BYTES / 2) + 1 || abbreviated.length;
    const limit = workspace.fill(abbreviated, start, end);
    const { bytes, output } = workspace;
    const outputEnd = kernel.spellOut(limit, columnsOf(name), columns.length, output);
    if (outputEnd < 0 || length + outputEnd - output > maxBytes) return undefined;
    length += bytes.copy(lines, length, output, outputEnd);
  }
  return lines.subarray(0, length);
}
