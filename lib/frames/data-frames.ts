import { anchorAt } from '../model/anchor.js';
import { MESSAGE, TABLES } from '../model/columns.js';
import { NO_MATCH } from '../model/json-values.js';
import { LineScanner } from '../model/line-scanner.js';
import { lastSequence, type RecordBatch, recordsBetween } from '../model/records.js';
import { buildFrame, DamagedFrameError, type Frame, MAX_EXPANDED_BYTES, MAX_FRAME_BYTES } from './frame.js';
import { compressPayload, expandPayload } from './payload.js';

/** States that the batch holds all its term's records from `after` to its own last, in as many frames as it takes. */
export async function packRecords(batch: RecordBatch, after: number): Promise<Frame[]> {
  const count = batch.sequences.length;
  const last = lastSequence(batch);
  if (batch.lines.length <= MAX_EXPANDED_BYTES) {
    const payload = await compressPayload(batch.lines);
    const lastHash = anchorAt(batch, count - 1).hash;
    const header = { term: batch.term, after, last, count, expandedBytes: batch.lines.length, lastHash };
    const frame = buildFrame({ kind: 'data', ...header }, payload);
    if (frame.bytes.length <= MAX_FRAME_BYTES) return [frame];
  }
  const middle = batch.sequences[(count >>> 1) - 1]!;
  return [
    ...(await packRecords(recordsBetween(batch, after, middle)!, after)),
    ...(await packRecords(recordsBetween(batch, middle, last)!, middle)),
  ];
}

const scanner = new LineScanner(TABLES.messages);

/** Opens a data frame, and checks that its records are the ones that its header claims. */
export async function unpackRecords(frame: Frame): Promise<RecordBatch> {
  const lines = await expandPayload(frame);
  const sequences = new Float64Array(frame.count);
  const ends = new Uint32Array(frame.count);
  scanner.load(lines);
  let offset = 0;
  let previous = frame.after;
  for (let index = 0; index < frame.count; index++) {
    offset = scanner.scanThrough(offset, MESSAGE.Sequence);
    if (offset === NO_MATCH) throw new DamagedFrameError(`its record ${index + 1} is not a canonical line`);
    const sequence = scanner.long(MESSAGE.Sequence);
    if (sequence <= previous || scanner.long(MESSAGE.Term) !== frame.term) {
      throw new DamagedFrameError(`its record ${index + 1} is out of place`);
    }
    sequences[index] = sequence;
    ends[index] = offset;
    previous = sequence;
  }
  if (offset !== lines.length || previous !== frame.last) throw new DamagedFrameError('it does not end as declared');
  return { term: frame.term, lines, sequences, ends };
}
