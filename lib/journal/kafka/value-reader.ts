import { isUtf8 } from 'node:buffer';
import { NEWLINE, NO_MATCH } from '../../core/model/json-values.js';
import type { JournalEvent } from '../journal.js';
import { OPEN_BRACE, skipSpace } from '../json-syntax.js';
import { CHUNK_BYTES } from '../limits.js';
import { type Dialect, MessageIntake, NOT_AN_OBJECT, textFollows } from '../message-intake.js';
import type { KafkaRecord } from './cluster.js';

interface Value extends KafkaRecord {
  readonly value: Buffer;
}

const BYTE_ORDER_MARK = Buffer.from('\ufeff');

/** A producer may end each value with a newline, or not. */
const lineLength = ({ value }: Value): number => value.length + (value.at(-1) === NEWLINE ? 0 : 1);

/** Turns a topic's values into events. Each value is one record, and its offset stands for its line. */
export class ValueReader {
  private readonly place: { line: number; hasRecord: boolean };
  private readonly intake: MessageIntake;

  constructor(file: string, dialect: Dialect, hasRecord = false) {
    this.place = { line: 0, hasRecord };
    this.intake = new MessageIntake(file, dialect, this.place);
  }

  *read(records: readonly KafkaRecord[]): Generator<JournalEvent> {
    const values = records.filter((record): record is Value => record.value !== undefined);
    for (let from = 0; from < values.length; ) {
      let [to, bytes] = [from, 0];
      while (to < values.length && bytes < CHUNK_BYTES) bytes += lineLength(values[to++]!);
      try {
        this.addChunk(values.slice(from, to), bytes);
      } finally {
        // What came before an error is still given.
        yield* this.intake.collector.take();
      }
      this.intake.assertHasMessages();
      from = to;
    }
  }

  /** The values are copied side by side as lines, so that the canonical ones make a batch as they stand. */
  private addChunk(values: readonly Value[], bytes: number): void {
    const { intake, place } = this;
    const lines = Buffer.allocUnsafe(bytes);
    let end = 0;
    for (const each of values) {
      lines.set(each.value, end);
      end += lineLength(each);
      lines[end - 1] = NEWLINE;
    }
    const isText = isUtf8(lines);
    const isOneLine = (start: number, each: Value) =>
      isText && lines.indexOf(NEWLINE, start) === start + lineLength(each) - 1;
    // A run is values that are one line each, with no offset left out.
    const run = { to: 0, end: 0 };
    for (let index = 0, start = 0; index < values.length; ) {
      place.line = values[index]!.offset;
      if (run.to <= index) Object.assign(run, { to: index, end: start });
      while (values[run.to]?.offset === place.line + run.to - index && isOneLine(run.end, values[run.to]!)) {
        run.end += lineLength(values[run.to++]!);
      }
      const canonical = intake.collector.addCanonical(lines, start, run.end, place.line);
      if (canonical.lines > 0) {
        intake.sawRecord();
        index += canonical.lines;
        start = canonical.end;
      } else {
        const other = values[index++]!;
        start += lineLength(other);
        intake.bytesWithoutMessage += lineLength(other);
        this.addOther(other.value);
      }
    }
  }

  private addOther(value: Buffer): void {
    const { intake } = this;
    const start = skipSpace(value, BYTE_ORDER_MARK.equals(value.subarray(0, 3)) ? 3 : 0);
    const end = value[start] === OPEN_BRACE ? intake.object.scan(value, start) : undefined;
    if (end === undefined) intake.reject(value, NOT_AN_OBJECT);
    else if (end === NO_MATCH) intake.reject(value, intake.syntaxError(value, start));
    else if (skipSpace(value, end) < value.length) intake.reject(value, textFollows(end - start));
    else intake.addScanned(value, start, end);
  }
}
