import { isUtf8 } from 'node:buffer';
import { COMMA, NEWLINE, NO_MATCH } from '../core/model/json-values.js';
import {
  BOUNDARY_BYTES,
  byteAfterRecord,
  countNewlines,
  fragmentLength,
  isTornLine,
  type Layout,
  mayFollowRecord,
  resumeAfter,
  UNDECIDED,
} from './boundaries.js';
import { TOO_LONG } from './field-values.js';
import type { JournalEvent } from './journal.js';
import { CLOSE_BRACKET, isBlank, isPrettyAt, OPEN_BRACE, OPEN_BRACKET, skipBlanks, skipSpace } from './json-syntax.js';
import { MAX_RECORD_BYTES } from './limits.js';
import { type Dialect, MessageIntake, NOT_AN_OBJECT, textFollows } from './message-intake.js';

/** All that is needed to go on reading from some offset of the text. */
export interface Place {
  line: number;
  indent: number;
  /** Whether the line has only blanks so far. Those add to `indent`. */
  isLineBlank: boolean;
  inArray: boolean;
  hasRecord: boolean;
  /** Set within a record that was rejected for its size. */
  skipping?: Layout;
}

export const FILE_START: Readonly<Place> = { line: 1, indent: 0, isLineBlank: true, inArray: false, hasRecord: false };

/** What comes after the bytes at hand: more at once, nothing for now, or nothing ever. */
type Ahead = 'more' | 'pause' | 'end';

const TORN = 'the record is cut short, and another follows it directly';
const BYTE_ORDER_MARK = Buffer.from('\ufeff');

/** Turns UTF-8 text, in chunks cut anywhere, into events: JSON Lines, arrays and pretty-printed objects alike. */
export class RecordReader {
  /** Where the first byte that is not consumed yet stands. */
  readonly place: Place;
  private pending: Buffer = Buffer.alloc(0);
  private readonly intake: MessageIntake;

  constructor(
    file: string,
    dialect: Dialect,
    from = FILE_START,
    private readonly onConsumed?: (bytes: Buffer) => void,
  ) {
    this.place = { ...from };
    this.intake = new MessageIntake(file, dialect, this.place);
  }

  /** Whether the text could end here with nothing left to reject. */
  get isAtRest(): boolean {
    return this.pending.length === 0 && !this.place.inArray;
  }

  *push(chunk: Buffer): Generator<JournalEvent> {
    // Only the line that straddles two chunks is copied.
    const split = this.pending.length > 0 ? chunk.indexOf(NEWLINE) + 1 : 0;
    if (split > 0) yield* this.feed(chunk.subarray(0, split), 'more');
    if (split < chunk.length) yield* this.feed(chunk.subarray(split), 'more');
  }

  /** Gives a last record that is whole but for its newline. One that is half written is held back. */
  pause(): Generator<JournalEvent> {
    return this.feed(Buffer.alloc(0), 'pause');
  }

  *end(): Generator<JournalEvent> {
    yield* this.feed(Buffer.alloc(0), 'end');
    if (!this.place.inArray || this.intake.rejectsInARow > 0) return;
    this.intake.reject(Buffer.from('['), 'the array is never closed, so the file may be cut short');
    yield* this.intake.collector.take();
  }

  private *feed(added: Buffer, ahead: Ahead): Generator<JournalEvent> {
    const bytes = this.pending.length === 0 ? added : Buffer.concat([this.pending, added]);
    this.intake.bytesWithoutMessage += added.length;
    try {
      const consumed = this.consume(bytes, ahead);
      this.pending = bytes.subarray(consumed);
      if (consumed > 0) this.onConsumed?.(bytes.subarray(0, consumed));
    } finally {
      // What came before an error is still given.
      yield* this.intake.collector.take();
    }
    this.intake.assertHasMessages();
  }

  private consume(bytes: Buffer, ahead: Ahead): number {
    const wholeLinesEnd = bytes.lastIndexOf(NEWLINE) + 1;
    const validEnd = isUtf8(bytes.subarray(0, wholeLinesEnd)) ? wholeLinesEnd : 0;
    let at = this.place.skipping ? this.skipRest(bytes, 0, this.place.skipping) : 0;
    while (at < bytes.length && !this.place.skipping) {
      if (at < validEnd && bytes[at] === OPEN_BRACE) at = this.canonicalLines(bytes, at, validEnd);
      const next = at < bytes.length ? this.step(bytes, at, ahead) : UNDECIDED;
      if (next === UNDECIDED) break;
      at = next;
    }
    return at;
  }

  private canonicalLines(bytes: Buffer, start: number, limit: number): number {
    const { place, intake } = this;
    const { end, lines } = intake.collector.addCanonical(bytes, start, limit, place.line);
    if (lines > 0) {
      place.line += lines;
      this.beginLine();
      intake.sawRecord();
    }
    return end;
  }

  /** Consumes one record, or something that stands between two. */
  private step(bytes: Buffer, at: number, ahead: Ahead): number {
    const { place } = this;
    const byte = bytes[at];
    if (byte === NEWLINE || isBlank(byte)) return this.space(bytes, at);
    place.isLineBlank = false;
    if (byte === OPEN_BRACE) return this.record(bytes, at, ahead);
    if (byte === COMMA) return at + 1;
    if (byte === CLOSE_BRACKET && place.inArray) {
      place.inArray = false;
      return at + 1;
    }
    if (byte === OPEN_BRACKET) {
      const inside = bytes[skipSpace(bytes, at + 1)];
      if (inside === undefined && ahead !== 'end' && bytes.length - at < MAX_RECORD_BYTES) return UNDECIDED;
      if (inside === OPEN_BRACE || inside === CLOSE_BRACKET) {
        place.inArray = true;
        return at + 1;
      }
    }
    if (BYTE_ORDER_MARK.equals(bytes.subarray(at, at + 3))) return at + 3;
    return this.broken(bytes, at, ahead, NOT_AN_OBJECT);
  }

  private space(bytes: Buffer, start: number): number {
    const { place } = this;
    let lineStart = start;
    while (bytes[lineStart] === NEWLINE) lineStart++;
    if (lineStart > start) {
      place.line += lineStart - start;
      this.beginLine();
    }
    const end = skipBlanks(bytes, lineStart);
    if (place.isLineBlank) place.indent += end - lineStart;
    return end;
  }

  private beginLine(): void {
    this.place.indent = 0;
    this.place.isLineBlank = true;
  }

  private record(bytes: Buffer, start: number, ahead: Ahead): number {
    const end = this.intake.object.scan(bytes, start);
    const mayWait = ahead !== 'end' && bytes.length - start <= MAX_RECORD_BYTES;
    if (end === NO_MATCH) {
      const { at } = this.intake.object.failure;
      const isOpenEnded = mayWait && !bytes.includes(NEWLINE, at);
      // A line that was torn where a value is due takes the record after it for that value, and so seems unfinished.
      if (isOpenEnded && !(ahead === 'pause' && isTornLine(bytes.subarray(start)))) return UNDECIDED;
      return this.broken(bytes, start, ahead, this.intake.syntaxError(bytes, start));
    }
    const following = byteAfterRecord(bytes, end);
    if (following === undefined && ahead === 'more' && mayWait) return UNDECIDED;
    if (!mayFollowRecord(following) && !this.place.inArray) {
      return this.broken(bytes, start, ahead, textFollows(end - start));
    }
    this.intake.addScanned(bytes, start, end);
    this.place.line += countNewlines(bytes, start, end);
    return end;
  }

  /** Rejects everything from `start` to where the next record may begin. */
  private broken(bytes: Buffer, start: number, ahead: Ahead, reason: string): number {
    const { inArray, indent } = this.place;
    // A pretty-printed record that was torn after its brace has the next record's brace on the same line.
    const brace = bytes[start + 1] === OPEN_BRACE ? start + 1 : start;
    const layout = { isPretty: bytes[start] === OPEN_BRACE && isPrettyAt(bytes, brace), inArray, indent };
    const found = resumeAfter(bytes, start, layout);
    const boundary = found === UNDECIDED ? bytes.length : found;
    const isTooLong = boundary - start > MAX_RECORD_BYTES;
    const isOpenEnded = found === UNDECIDED && ahead !== 'end';
    if (isOpenEnded && !isTooLong) return UNDECIDED;
    const end = isTooLong ? boundary : start + fragmentLength(bytes.subarray(start, boundary));
    let last = end;
    while (bytes[last - 1] === NEWLINE || bytes[last - 1] === 0x0d) last--;
    this.intake.reject(bytes.subarray(start, last), isTooLong ? TOO_LONG : end < boundary ? TORN : reason);
    if (isOpenEnded) return this.skipRest(bytes, start, layout);
    this.place.line += countNewlines(bytes, start, end);
    return end;
  }

  private skipRest(bytes: Buffer, start: number, layout: Layout): number {
    const found = resumeAfter(bytes, start, layout);
    const end = found === UNDECIDED ? Math.max(start, bytes.length - BOUNDARY_BYTES) : found;
    this.place.skipping = found === UNDECIDED ? layout : undefined;
    this.place.line += countNewlines(bytes, start, end);
    return end;
  }
}
