import type { TableSchema } from '../model/columns.js';
import { digitsValue, NEWLINE } from '../model/json-values.js';
import { MESSAGE_TYPES, type MessageType } from '../model/message-types.js';
import { type Rows, spellOut } from './kernel.js';
import { EDGES, HOUR, ROW_END, ROW_START, TYPE } from './layout.js';

export const placesPerRow = ({ columns }: TableSchema): number => EDGES + columns.length + 1;

const TERM_COLUMN = 0;

/** Stands on one row, and finds its values without reading it. */
export class RowCursor {
  text: Buffer = Buffer.alloc(0);
  private places: Int32Array = new Int32Array(0);
  private at = 0;
  private rowStart = 0;

  moveTo({ schema, text, places }: Rows, index: number): this {
    this.text = text;
    this.places = places;
    this.at = index * placesPerRow(schema);
    this.rowStart = places[this.at + ROW_START]!;
    return this;
  }

  get rowBytes(): number {
    return this.places[this.at + ROW_END]! - this.rowStart;
  }

  /** Of its time column, counted from 1970. */
  get hour(): number {
    return this.places[this.at + HOUR]!;
  }

  /** Its place in `MESSAGE_TYPES`, or -1. */
  get typeIndex(): number {
    return this.places[this.at + TYPE]!;
  }

  get type(): MessageType | undefined {
    return MESSAGE_TYPES[this.typeIndex];
  }

  get term(): number {
    return this.long(TERM_COLUMN);
  }

  /** Where a value's JSON lies in `text`. An absent value has no bytes. */
  start(field: number): number {
    return this.rowStart + this.places[this.at + EDGES + field]!;
  }

  end(field: number): number {
    return this.start(field + 1) - 1;
  }

  isAbsent(field: number): boolean {
    return this.start(field) === this.end(field);
  }

  long(field: number): number {
    return digitsValue(this.text, this.start(field), this.end(field));
  }

  /** The text of a string or timestamp that is there. */
  string(field: number): string {
    return JSON.parse(this.text.toString('utf8', this.start(field), this.end(field)));
  }
}

export interface Lines {
  /** Exactly the lines, each with its newline. Nobody changes these bytes later. */
  readonly lines: Buffer;
  /** The offset after each line. */
  readonly ends: Uint32Array;
}

const cursor = new RowCursor();

/**
 * A batch whose values have been found. Every step of the pipeline reads these, so a process scans a line once. Rows
 * that came without lines, as the fold's do, get them only if a format asks.
 */
export class ScannedBatch implements Lines, Rows {
  readonly term: number;
  declare readonly lines: Buffer;
  declare readonly ends: Uint32Array;
  #spelled: Lines | undefined;

  /** Own properties, so that a copy of a batch has its lines. */
  static readonly #lazyLines = Object.fromEntries(
    (['lines', 'ends'] as const).map((name) => {
      function get(this: ScannedBatch) {
        this.#spelled ??= this.spellOut();
        return this.#spelled[name];
      }
      return [name, { get, enumerable: true }];
    }),
  );

  constructor(
    readonly schema: TableSchema,
    readonly text: Buffer,
    readonly places: Int32Array,
    readonly sequences: Float64Array,
    spelled?: Lines,
  ) {
    this.term = cursor.moveTo(this, 0).term;
    this.#spelled = spelled;
    Object.defineProperties(this, ScannedBatch.#lazyLines);
  }

  /** The part of `text` that these rows take. */
  get abbreviated(): Buffer {
    return this.text.subarray(this.places[ROW_START], this.places.at(ROW_END - placesPerRow(this.schema)));
  }

  /** Shares all its memory with this batch. */
  slice(from: number, to: number): ScannedBatch {
    const { schema, text, places, sequences } = this;
    if (from === 0 && to === sequences.length) return this;
    const ownPlaces = places.subarray(from * placesPerRow(schema), to * placesPerRow(schema));
    const spelled = this.#spelled && sliceLines(this.#spelled, from, to);
    return new ScannedBatch(schema, text, ownPlaces, sequences.subarray(from, to), spelled);
  }

  private spellOut(): Lines {
    const { schema, abbreviated, sequences } = this;
    const emptyLineBytes = schema.columns.reduce((sum, { name }) => sum + `,"${name}":-2147483648`.length, 0);
    const lines = spellOut(abbreviated, schema, abbreviated.length + sequences.length * emptyLineBytes)!;
    const ends = new Uint32Array(sequences.length);
    for (let index = 0, end = 0; index < ends.length; index++) {
      end = lines.indexOf(NEWLINE, end) + 1;
      ends[index] = end;
    }
    return { lines, ends };
  }
}

export function sliceLines({ lines, ends }: Lines, from: number, to: number): Lines {
  const start = from === 0 ? 0 : ends[from - 1]!;
  return { lines: lines.subarray(start, ends[to - 1]), ends: ends.subarray(from, to).map((end) => end - start) };
}
