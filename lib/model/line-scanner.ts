import { MalformedLineError } from '../errors.js';
import { ABSENT_INT, type ColumnType, type TableSchema } from './columns.js';
import {
  attributesEnd,
  booleanEnd,
  CLOSE_BRACE,
  COMMA,
  decimalEnd,
  digitsValue,
  intEnd,
  longEnd,
  NEWLINE,
  NO_MATCH,
  QUOTE,
  stringEnd,
  timestampEnd,
} from './json-values.js';

const STRING = 0;
const DECIMAL = 1;
const TIMESTAMP = 2;
const BOOLEAN = 3;
const ATTRIBUTES = 4;
// From here on, null is not canonical.
const INT = 5;
const LONG = 6;
const ROW_TIME = 7;

const KINDS: Record<ColumnType, number> = {
  string: STRING,
  decimal: DECIMAL,
  timestamp: TIMESTAMP,
  boolean: BOOLEAN,
  attributes: ATTRIBUTES,
  int: INT,
  long: LONG,
};

const NULL_WORD = Buffer.from('null').readInt32LE();
const WORDS_PER_KEY = 4;
/** With the comma after it, since no integer is a line's last field. */
const ABSENT = Buffer.from(`${ABSENT_INT},`);
const ABSENT_INT_BYTES = ABSENT.length - 1;
const ABSENT_HEAD = ABSENT.readDoubleLE(0);
const ABSENT_TAIL = ABSENT.readInt32LE(8);

/**
 * Finds the values of a canonical line without building anything. A canonical line has every column in order, no
 * spaces, values spelled as in `json-values.ts`, then any unknown fields, and a newline. `JSON.parse` cannot do this
 * job: it rounds decimals, and is four times slower.
 */
export class LineScanner {
  /** Where each value of the line last scanned lies in `bytes`, quotes included. */
  readonly starts: Int32Array;
  readonly ends: Int32Array;
  /** Where that line's unknown fields begin, at their comma, or `NO_MATCH`. They are not checked. */
  extrasStart = NO_MATCH;
  bytes: Buffer = Buffer.alloc(0);

  private view = new DataView<ArrayBufferLike>(new ArrayBuffer(0));
  private readonly kinds: Uint8Array;
  private readonly keyLengths: Uint8Array;
  /** Keys are compared eight bytes at a time, as doubles. Printable ASCII never spells NaN or zero. */
  private readonly keyWords: Float64Array;

  constructor({ columns, timeColumn }: TableSchema) {
    this.starts = new Int32Array(columns.length);
    this.ends = new Int32Array(columns.length);
    this.kinds = Uint8Array.from(columns, ({ type }, index) => (index === timeColumn ? ROW_TIME : KINDS[type]));
    const keys = columns.map(({ name }, index) => Buffer.from(`${index === 0 ? '{' : ','}"${name}":`));
    this.keyLengths = Uint8Array.from(keys, (key) => key.length);
    this.keyWords = Float64Array.from(
      keys.flatMap((key) => [0, 8, 16, 24].map((offset) => key.readDoubleLE(Math.min(offset, key.length - 8)))),
    );
  }

  /** Chooses the buffer that later calls read. */
  load(bytes: Buffer): this {
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    return this;
  }

  /** Gives the offset of the next line, or `NO_MATCH` if the line at `start` is not canonical. */
  scan(start: number): number {
    const end = this.scanFields(start, this.kinds.length);
    if (end === NO_MATCH) return NO_MATCH;
    const { bytes } = this;
    this.extrasStart = NO_MATCH;
    if (bytes[end] === CLOSE_BRACE && bytes[end + 1] === NEWLINE) return end + 2;
    if (bytes[end] !== COMMA) return NO_MATCH;
    this.extrasStart = end;
    return this.lineEnd(end);
  }

  /** For a line whose end is known: finds the values up to and including `lastField`, or throws. */
  expectHead(start: number, lastField: number): void {
    if (this.scanFields(start, lastField + 1) === NO_MATCH) throw malformedLine(start);
  }

  /** Like `scan`, but finds only the values up to and including `lastField`, and does not check the rest. */
  scanThrough(start: number, lastField: number): number {
    const end = this.scanFields(start, lastField + 1);
    return end === NO_MATCH ? NO_MATCH : this.lineEnd(end);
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

  private lineEnd(from: number): number {
    const newline = this.bytes.indexOf(NEWLINE, from);
    return newline > 0 && this.bytes[newline - 1] === CLOSE_BRACE ? newline + 1 : NO_MATCH;
  }

  private scanFields(start: number, fieldCount: number): number {
    const { bytes, view, kinds, keyLengths, keyWords, starts, ends } = this;
    const lastValueStart = bytes.length - 4;
    let at = start;
    for (let field = 0, word = 0; field < fieldCount; field++, word += WORDS_PER_KEY) {
      const keyLength = keyLengths[field]!;
      const value = at + keyLength;
      if (value > lastValueStart) return NO_MATCH;
      if (view.getFloat64(at, true) !== keyWords[word]) return NO_MATCH;
      if (view.getFloat64(value - 8, true) !== keyWords[word + 3]) return NO_MATCH;
      if (keyLength > 16) {
        if (view.getFloat64(at + 8, true) !== keyWords[word + 1]) return NO_MATCH;
        if (keyLength > 24 && view.getFloat64(at + 16, true) !== keyWords[word + 2]) return NO_MATCH;
      }
      const kind = kinds[field]!;
      const firstWord = view.getInt32(value, true);
      if (firstWord === NULL_WORD && kind < INT) {
        at = value + 4;
      } else {
        if (kind === STRING) at = plainStringEnd(bytes, view, value);
        else if (kind === INT && isAbsentInt(view, value, lastValueStart)) at = value + ABSENT_INT_BYTES;
        else at = valueEnd(kind, bytes, value);
        if (at === NO_MATCH) return NO_MATCH;
      }
      starts[field] = value;
      ends[field] = at;
    }
    return at;
  }
}

const malformedLine = (start: number) =>
  new MalformedLineError(`The line at byte ${start} is not in Ember's JSON layout.`);

function isAbsentInt(view: DataView, start: number, lastWordStart: number): boolean {
  return (
    start + 8 <= lastWordStart &&
    view.getFloat64(start, true) === ABSENT_HEAD &&
    view.getInt32(start + 8, true) === ABSENT_TAIL
  );
}

/** Looks at four bytes at a time for a quote, a backslash or a control character. Only a quote ends it here. */
function plainStringEnd(bytes: Buffer, view: DataView, start: number): number {
  if (bytes[start] !== QUOTE) return NO_MATCH;
  for (let at = start + 1, lastWordStart = bytes.length - 4; at <= lastWordStart; at += 4) {
    const word = view.getInt32(at, true);
    // The usual test for a zero byte, or for one below 0x20. Its lowest mark is always a true one.
    const below = ((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101) | (word - 0x20202020);
    const marks = below & ~word & 0x80808080;
    if (marks === 0) continue;
    const found = at + ((31 - Math.clz32(marks & (0 - marks))) >> 3);
    if (bytes[found] === QUOTE) return found + 1;
    break;
  }
  return stringEnd(bytes, start);
}

function valueEnd(kind: number, bytes: Buffer, start: number): number {
  switch (kind) {
    case DECIMAL:
      return decimalEnd(bytes, start);
    case INT:
      return intEnd(bytes, start);
    case LONG:
      return longEnd(bytes, start);
    case BOOLEAN:
      return booleanEnd(bytes, start);
    case ATTRIBUTES:
      return attributesEnd(bytes, start);
    default:
      return timestampEnd(bytes, start);
  }
}
