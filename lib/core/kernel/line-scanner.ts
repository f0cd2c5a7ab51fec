import { MalformedLineError } from '../errors.js';
import type { TableSchema } from '../model/columns.js';
import { COMMA, digitsValue, NO_MATCH } from '../model/json-values.js';
import { BLOCK_BYTES, columnsOf, kernel, workspace } from './kernel.js';
import { INPUT, MAX_COLUMNS, PADDING_BYTES } from './layout.js';

/** A usual line. A caller may want no more, or take turns with other scanners. */
export const FIRST_WINDOW_BYTES = 2048;

const { scanFields, scanThrough, scanLine } = kernel;

/**
 * Finds the values of a canonical line without building anything. A canonical line has every column in order, no
 * spaces, values spelled as in `json-values.ts`, then any unknown fields, and a newline. `JSON.parse` cannot do this
 * job: it rounds decimals, and is many times slower.
 */
export class LineScanner {
  private readonly places = new Int32Array(2 * MAX_COLUMNS);
  /** Where each value of the line last scanned lies in `bytes`, quotes included. */
  readonly starts = this.places.subarray(0, MAX_COLUMNS);
  readonly ends = this.places.subarray(MAX_COLUMNS);
  bytes: Buffer = Buffer.alloc(0);

  private readonly columns: number;
  private readonly columnCount: number;
  // The kernel has a copy of this part of `bytes`, for as long as the ticket is the workspace's.
  private windowStart = 0;
  private windowEnd = 0;
  private ticket = -1;

  constructor({ name, columns }: TableSchema) {
    this.columns = columnsOf(name);
    this.columnCount = columns.length;
  }

  /** After `scan`: where the line's unknown fields begin, at their comma, or `NO_MATCH`. They are not checked. */
  get extrasStart(): number {
    const end = this.ends[this.columnCount - 1]!;
    return this.bytes[end] === COMMA ? end : NO_MATCH;
  }

  /** Chooses the buffer that later calls read. Load it again after any change to it. */
  load(bytes: Buffer): this {
    this.bytes = bytes;
    this.ticket = -1;
    return this;
  }

  /** Gives the offset of the next line, or `NO_MATCH` if the line at `start` is not canonical. */
  scan(start: number): number {
    return this.run(scanLine, start, this.columnCount);
  }

  /** For a line whose end is known: finds the values up to and including `lastField`, or throws. */
  expectHead(start: number, lastField: number): void {
    if (this.run(scanFields, start, lastField + 1) === NO_MATCH) throw malformedLine(start);
  }

  /** Like `scan`, but finds only the values up to and including `lastField`, and does not check the rest. */
  scanThrough(start: number, lastField: number): number {
    return this.run(scanThrough, start, lastField + 1);
  }

  /** For lines that were checked before: throws where `scan` or `scanThrough` would give `NO_MATCH`. */
  expect(start: number, lastField?: number): number {
    const next = lastField === undefined ? this.scan(start) : this.scanThrough(start, lastField);
    if (next === NO_MATCH) throw malformedLine(start);
    return next;
  }

  isNull(field: number): boolean {
    return this.bytes[this.starts[field]!] === 0x6e;
  }

  /** The value of a term or sequence field. */
  long(field: number): number {
    return digitsValue(this.bytes, this.starts[field]!, this.ends[field]!);
  }

  /** A value's JSON, as the line spells it. */
  json(field: number): string {
    return this.bytes.toString('utf8', this.starts[field], this.ends[field]);
  }

  /** The text of a string or timestamp field. */
  text(field: number): string | null {
    if (this.isNull(field)) return null;
    const inside = this.bytes.toString('utf8', this.starts[field]! + 1, this.ends[field]! - 1);
    return inside.includes('\\') ? (JSON.parse(`"${inside}"`) as string) : inside;
  }

  private run(scan: typeof scanLine, start: number, fieldCount: number): number {
    const isHeld = this.ticket === workspace.ticket && start >= this.windowStart && start <= this.windowEnd;
    if (!isHeld) this.moveWindow(start, FIRST_WINDOW_BYTES);
    for (;;) {
      const { windowStart, windowEnd } = this;
      const shift = windowStart - INPUT;
      const result = scan(start - shift, this.columns, fieldCount, shift, windowEnd - shift);
      const reached = Math.abs(result) + shift;
      // Near the window's end, the kernel may have seen padding where the line goes on.
      if (reached + PADDING_BYTES <= windowEnd || windowEnd === this.bytes.length) {
        if (result < 0) return NO_MATCH;
        this.places.set(workspace.linePlaces);
        return reached;
      }
      const doubled = 2 * (windowEnd - windowStart);
      this.moveWindow(start, start === windowStart ? doubled : Math.min(doubled, BLOCK_BYTES));
    }
  }

  private moveWindow(start: number, length: number): void {
    this.windowStart = start;
    this.windowEnd = Math.min(start + length, this.bytes.length);
    workspace.fill(this.bytes, start, this.windowEnd);
    this.ticket = workspace.ticket;
  }
}

export const malformedLine = (start: number): MalformedLineError =>
  new MalformedLineError(`The line at byte ${start} is not in Ember's JSON layout.`);
