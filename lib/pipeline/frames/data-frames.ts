import { hashLine } from '../../core/anchor.js';
import { MalformedLineError } from '../../core/errors.js';
import { BatchBuilder, scanned } from '../../core/kernel/batch-builder.js';
import { spellOut } from '../../core/kernel/kernel.js';
import { RowCursor, type ScannedBatch } from '../../core/kernel/scanned-batch.js';
import { TABLES } from '../../core/model/columns.js';
import { lastSequence, lineAt, type RecordBatch, recordsBetween } from '../../core/model/records.js';
import { buildFrame, DamagedFrameError, type Frame, MAX_EXPANDED_BYTES, MAX_FRAME_BYTES } from './frame.js';
import { compressPayload, expandPayload } from './payload.js';

/** A `check` frame is packed like a `data` frame, but its records are to be compared, not loaded. */
export type RecordsKind = 'data' | 'check';

/** One frame is filled while another is compressed. Reusing their memory spares the forwarder most full collections. */
const MAX_SPARES = 2;
const spares: BatchBuilder[] = [];

/** States that its batches, which follow one another, are all their term's records from `after` to their own last. */
export class DataFrameDraft {
  last: number;
  count = 0;
  expandedBytes = 0;
  /** Keys and nulls are three quarters of a line. Without them, Brotli is quicker and leaves about a third less. */
  private readonly rows = spares.pop() ?? new BatchBuilder(TABLES.messages);
  private lastLine: Buffer = Buffer.alloc(0);

  constructor(
    readonly term: number,
    readonly after: number,
    private readonly kind: RecordsKind = 'data',
  ) {
    this.last = after;
  }

  add(batch: RecordBatch): this {
    this.last = lastSequence(batch);
    this.count += batch.sequences.length;
    this.expandedBytes += batch.lines.length;
    // A frame holds only the text, so the rows' places are not copied.
    const { rows } = this;
    const { abbreviated } = scanned(batch, TABLES.messages);
    rows.reserve(abbreviated.length, 0);
    rows.length += abbreviated.copy(rows.text, rows.length);
    this.lastLine = Buffer.from(lineAt(batch, batch.sequences.length - 1));
    return this;
  }

  /** Gives as many frames as it takes. Call it once. */
  async finish(): Promise<Frame[]> {
    const { kind, term, after, last, count, expandedBytes, rows } = this;
    const content = rows.text.subarray(0, rows.length);
    if (expandedBytes <= MAX_EXPANDED_BYTES) {
      const header = { term, after, last, count, expandedBytes, lastHash: hashLine(this.lastLine) };
      const frame = buildFrame({ kind, ...header }, await compressPayload(content));
      if (frame.bytes.length <= MAX_FRAME_BYTES) {
        if (spares.length < MAX_SPARES) spares.push(rows.clear());
        return [frame];
      }
    }
    const batch = scanRecords(spellOut(content, TABLES.messages, expandedBytes)!);
    const middle = batch.sequences[(count >>> 1) - 1]!;
    return [
      ...(await packRecords(recordsBetween(batch, after, middle)!, after, kind)),
      ...(await packRecords(recordsBetween(batch, middle, last)!, middle, kind)),
    ];
  }
}

export function packRecords(batch: RecordBatch, after: number, kind?: RecordsKind): Promise<Frame[]> {
  return new DataFrameDraft(batch.term, after, kind).add(batch).finish();
}

function scanRecords(lines: Buffer): ScannedBatch {
  try {
    return scanned({ lines }, TABLES.messages);
  } catch (cause) {
    if (!(cause instanceof MalformedLineError)) throw cause;
    throw new DamagedFrameError('one of its records is not a canonical line', { cause });
  }
}

/** Opens a data frame, and checks that its records are the ones that its header claims. */
export async function unpackRecords(frame: Frame): Promise<RecordBatch> {
  const { term, after, last, count, expandedBytes } = frame;
  const lines = spellOut(await expandPayload(frame), TABLES.messages, expandedBytes);
  if (!lines?.length || lines.length < expandedBytes) {
    throw new DamagedFrameError('its payload is not abbreviated lines of the declared size');
  }
  const batch = scanRecords(lines);
  const { sequences } = batch;
  const row = new RowCursor();
  for (let index = 0; index < sequences.length; index++) {
    if (sequences[index]! <= (index > 0 ? sequences[index - 1]! : after) || row.moveTo(batch, index).term !== term) {
      throw new DamagedFrameError(`its record ${index + 1} is out of place`);
    }
  }
  if (sequences.length !== count || lastSequence(batch) !== last) {
    throw new DamagedFrameError('it does not end as declared');
  }
  return batch;
}
