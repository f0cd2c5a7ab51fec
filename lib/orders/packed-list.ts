import type { RowCursor } from '../core/kernel/scanned-batch.js';
import { COMMA, QUOTE } from '../core/model/json-values.js';
import type { Spelling } from './message.js';
import type { RowBuffer } from './row-buffer.js';

const BACKSLASH = 0x5c;

/** SQL engines refuse JSON that has half of a surrogate pair. Only an escape can spell one. */
function wellFormed(spelling: Spelling): Spelling {
  const text: string = JSON.parse(Buffer.from(spelling, 'latin1').toString());
  return Buffer.from(JSON.stringify(Buffer.from(text).toString())).toString('latin1');
}

/**
 * Writes packed fields, as `ledger-columns.ts` describes them, inside a JSON string. Give the values in the order of
 * their places. A value can take twice its length.
 */
export class PackedList {
  private nextPlace = 0;

  constructor(private readonly out: RowBuffer) {}

  open(): void {
    this.out.write('[');
    this.nextPlace = 0;
  }

  put(place: number, value: Spelling, start = 0, end = value.length): void {
    if (start === end) return;
    const quotes = value.charCodeAt(start) === QUOTE ? 1 : 0;
    const bytes = this.out.text;
    let at = this.openValue(place);
    const first = at;
    for (let index = start + quotes; index < end - quotes; index++) {
      const byte = value.charCodeAt(index);
      if (byte === BACKSLASH) {
        this.putEscaped(first, value.slice(start, end));
        return;
      }
      bytes[at++] = byte;
    }
    this.closeValue(at);
  }

  /** Gives false, and writes nothing, if the row's field is absent. */
  copy(place: number, row: RowCursor, field: number): boolean {
    if (row.isAbsent(field)) return false;
    const line = row.text;
    const start = row.start(field);
    const end = row.end(field);
    const quotes = line[start] === QUOTE ? 1 : 0;
    const bytes = this.out.text;
    let at = this.openValue(place);
    const first = at;
    for (let index = start + quotes; index < end - quotes; index++) {
      const byte = line[index]!;
      if (byte === BACKSLASH) {
        this.putEscaped(first, line.toString('latin1', start, end));
        return true;
      }
      bytes[at++] = byte;
    }
    this.closeValue(at);
    return true;
  }

  close(): void {
    this.out.write(']');
  }

  /** Gives the offset for the value's text. */
  private openValue(place: number): number {
    const { out } = this;
    for (; ; this.nextPlace++) {
      if (this.nextPlace > 0) out.writeByte(COMMA);
      if (this.nextPlace === place) break;
      out.write('null');
    }
    this.nextPlace++;
    out.writeByte(BACKSLASH);
    out.writeByte(QUOTE);
    return out.length;
  }

  private closeValue(at: number): void {
    const { out } = this;
    out.length = at;
    out.writeByte(BACKSLASH);
    out.writeByte(QUOTE);
  }

  private putEscaped(at: number, spelling: Spelling): void {
    const { out } = this;
    out.length = at;
    out.write(wellFormed(spelling).slice(1, -1).replace(/["\\]/g, '\\$&'));
    this.closeValue(out.length);
  }
}

/** Each field's place in its list. */
export const placesIn = <Name extends string>(fields: Record<Name, string>): Record<Name, number> =>
  Object.fromEntries(Object.keys(fields).map((name, place) => [name, place])) as Record<Name, number>;
