import { isUtf8 } from 'node:buffer';
import { MalformedLineError } from '../../../errors.js';
import { ABSENT_INT, type ColumnType, type TableSchema } from '../../../model/columns.js';
import { digitsValue, intEnd, QUOTE, stringEnd } from '../../../model/json-values.js';
import { LineScanner } from '../../../model/line-scanner.js';
import { writeDecimal } from './decimal-bytes.js';
import { writeTimestamp } from './timestamp-bytes.js';

/** A column's tag is its place in the line. These three have no column of their own. */
export const KEY_TAG = 253;
export const VALUE_TAG = 254;
export const ROW_END_TAG = 255;

export const tagOf = (header: number): number => header & 0xff;
export const byteLengthOf = (header: number): number => header >>> 8;
export const wordsFor = (byteLength: number): number => (byteLength + 3) >>> 2;

interface Adjustments {
  rounded: number;
  clamped: number;
}

/** Small enough to stay in the processor's cache between packing and use. */
const BLOCK_WORDS = 16 * 1024;
const MINUS = 0x2d;
const BACKSLASH = 0x5c;
const LETTER_N = 0x6e;
const LETTER_T = 0x74;
const KEY_PREFIX_BYTES = '{"Key":'.length;
const VALUE_PREFIX_BYTES = ',"Value":'.length;

/**
 * Turns lines into packed rows, which feed both the digest and the columns. Each value that is not null becomes a
 * header word (tag and byte length) and its bytes as Parquet stores them, padded with zeros to whole words, so that
 * later steps hash and compare four bytes at a time. Receipts hold digests of these bytes: the layout, which
 * docs/parquet.md defines, must not change.
 */
export class RowPacker {
  private readonly scanner: LineScanner;
  private readonly types: readonly ColumnType[];
  private words = new Int32Array(2 * BLOCK_WORDS);
  private wordsView = new DataView(this.words.buffer);
  private length = 0;
  private linesView = new DataView<ArrayBufferLike>(new ArrayBuffer(0));
  /** The offset of the first backslash that no string has passed yet, or the end of the lines. */
  private nextEscape = 0;
  private adjustments: Adjustments = { rounded: 0, clamped: 0 };

  constructor(
    schema: TableSchema,
    private readonly fractionDigits: number,
  ) {
    this.scanner = new LineScanner(schema);
    this.types = schema.columns.map(({ type }) => type);
  }

  /** Hands out whole rows, in blocks that are valid only during the call. */
  pack(lines: Buffer, take: (block: Int32Array) => void): Adjustments {
    if (!isUtf8(lines)) throw new MalformedLineError('A line is not valid UTF-8.');
    this.scanner.load(lines);
    this.linesView = new DataView(lines.buffer, lines.byteOffset, lines.length);
    this.nextEscape = -1;
    this.length = 0;
    this.adjustments = { rounded: 0, clamped: 0 };
    for (let start = 0; start < lines.length; ) {
      const next = this.scanner.expect(start);
      // No value packs to more than twice the bytes that its key and text take.
      this.reserve((next - start) >>> 1);
      this.packRow(lines);
      start = next;
      if (this.length >= BLOCK_WORDS || start === lines.length) {
        take(this.words.subarray(0, this.length));
        this.length = 0;
      }
    }
    return this.adjustments;
  }

  private reserve(wordCount: number): void {
    if (this.length + wordCount <= this.words.length) return;
    const larger = new Int32Array(BLOCK_WORDS + wordCount);
    larger.set(this.words);
    this.words = larger;
    this.wordsView = new DataView(larger.buffer);
  }

  private packRow(lines: Buffer): void {
    const { types } = this;
    const { starts, ends } = this.scanner;
    for (let field = 0; field < types.length; field++) {
      const start = starts[field]!;
      const first = lines[start];
      if (first === LETTER_N) continue;
      const end = ends[field]!;
      switch (types[field]) {
        case 'string':
          this.packString(field, lines, start, end);
          break;
        case 'decimal': {
          const fit = writeDecimal(lines, start, end, this.wordsView, 4 * this.open(field, 16));
          if (fit !== 'exact') this.adjustments[fit]++;
          break;
        }
        case 'int': {
          const value = intValue(lines, start, end);
          if (value !== ABSENT_INT) this.words[this.open(field, 4)] = value;
          break;
        }
        case 'long': {
          const value = digitsValue(lines, start, end);
          const at = this.open(field, 8);
          this.words[at] = value;
          this.words[at + 1] = value / 2 ** 32;
          break;
        }
        case 'timestamp':
          writeTimestamp(lines, start, end, this.fractionDigits, this.words, this.open(field, 8));
          break;
        case 'boolean':
          this.words[this.open(field, 1)] = first === LETTER_T ? 1 : 0;
          break;
        default:
          this.packAttributes(field, lines, start, end);
      }
    }
    this.open(ROW_END_TAG, 0);
  }

  /** Writes a header, and gives the index of the value's first word. */
  private open(tag: number, byteLength: number): number {
    const at = this.length + 1;
    this.words[at - 1] = tag | (byteLength << 8);
    this.length = at + wordsFor(byteLength);
    return at;
  }

  private packString(tag: number, lines: Buffer, start: number, end: number): void {
    if (this.nextEscape < start) {
      const found = lines.indexOf(BACKSLASH, start);
      this.nextEscape = found < 0 ? lines.length : found;
    }
    if (this.nextEscape < end) {
      this.packEscapedString(tag, lines.toString('utf8', start, end));
      return;
    }
    const { words, linesView } = this;
    const byteLength = end - start - 2;
    let at = this.open(tag, byteLength);
    // At least `"}\n` follows, so the last word never reaches past the lines.
    for (let from = start + 1; from < end - 1; from += 4) words[at++] = linesView.getInt32(from, true);
    const spareBytes = -byteLength & 3;
    if (spareBytes > 0) words[at - 1] = words[at - 1]! & (-1 >>> (8 * spareBytes));
  }

  /** Buffer turns a lone surrogate into U+FFFD. */
  private packEscapedString(tag: number, json: string): void {
    const text = Buffer.from(JSON.parse(json) as string);
    const at = this.open(tag, text.length);
    this.words[this.length - 1] = 0;
    new Uint8Array(this.words.buffer).set(text, 4 * at);
  }

  private packAttributes(tag: number, lines: Buffer, start: number, end: number): void {
    const countAt = this.open(tag, 4);
    let count = 0;
    for (let item = start + 1; item < end - 1; count++) {
      const keyEnd = intEnd(lines, item + KEY_PREFIX_BYTES);
      this.words[this.open(KEY_TAG, 4)] = intValue(lines, item + KEY_PREFIX_BYTES, keyEnd);
      const valueStart = keyEnd + VALUE_PREFIX_BYTES;
      const hasValue = lines[valueStart] === QUOTE;
      const valueEnd = hasValue ? stringEnd(lines, valueStart) : valueStart + 'null'.length;
      if (hasValue) this.packString(VALUE_TAG, lines, valueStart, valueEnd);
      item = valueEnd + '},'.length;
    }
    this.words[countAt] = count;
  }
}

function intValue(bytes: Buffer, start: number, end: number): number {
  return bytes[start] === MINUS ? -digitsValue(bytes, start + 1, end) : digitsValue(bytes, start, end);
}
