/**
 * The loops that touch every byte of every line run as WebAssembly, whose 16-byte instructions make them about twice
 * as fast as our best JavaScript. The kernel keeps nothing between calls, and never waits, so all callers share it.
 */

import { ABSENT_INT, type ColumnType, TABLE_NAMES, TABLES, type TableName } from '../model/columns.js';
import { NEWLINE } from '../model/json-values.js';
import * as layout from './layout.js';
import { startKernel } from './start-kernel.js';

type Scan = (start: number, columns: number, count: number, shift: number, limit: number) => number;
type Transform = (limit: number, columns: number, count: number, output: number, setting?: number) => number;

interface Exports extends Record<'scanFields' | 'scanThrough' | 'scanLine', Scan> {
  readonly abbreviate: Transform;
  readonly spellOut: Transform;
  readonly packRows: Transform;
  readonly rounded: { value: number };
  readonly clamped: { value: number };
  readonly memory: { readonly buffer: ArrayBuffer; grow(pages: number): void };
}

const KINDS: Record<ColumnType, number> = {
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
  /** `STARTS`, then `ENDS`. */
  places: Int32Array = new Int32Array(0);
  /** The number that came with the input, by which a caller can tell that it is still there. */
  ticket = 0;
  private output = 0;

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

  /**
   * Runs `step` over a table's lines, some at a time. `take` gets the output, which is valid only during that call.
   * Gives the offset at which `step` failed, if it did.
   */
  transform(
    lines: Buffer,
    { step, table, setting }: { step: Transform; table: TableName; setting?: number },
    take: (output: Buffer) => void,
  ): number | undefined {
    for (let start = 0, end = 0; start < lines.length; start = end) {
      end = lines.indexOf(NEWLINE, start + BLOCK_BYTES) + 1 || lines.length;
      const limit = this.fill(lines, start, end);
      const outputEnd = step(limit, columnsOf(table), TABLES[table].columns.length, this.output, setting);
      if (outputEnd < 0) return start - outputEnd - layout.INPUT;
      take(this.bytes.subarray(this.output, outputEnd));
    }
    return undefined;
  }

  private grow(inputBytes: number): void {
    const { memory } = kernel;
    this.output = layout.INPUT + Math.ceil(inputBytes / PAGE_BYTES) * PAGE_BYTES;
    const missingBytes = this.output + outputBytesFor(inputBytes) - memory.buffer.byteLength;
    if (missingBytes > 0) memory.grow(Math.ceil(missingBytes / PAGE_BYTES));
    this.bytes = Buffer.from(memory.buffer);
    this.places = new Int32Array(memory.buffer, layout.STARTS, 2 * layout.MAX_COLUMNS);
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
