import { sharedBuilder } from '../kernel/batch-builder.js';
import { type Lines, ScannedBatch, sliceLines } from '../kernel/scanned-batch.js';

/** The longest canonical line. One such line always fits a frame, however badly it compresses. */
export const MAX_LINE_BYTES = 512 * 1024;

/** Canonical message lines of one term, with rising sequence numbers. Never empty. */
export interface RecordBatch extends Lines {
  readonly term: number;
  readonly sequences: Float64Array;
}

/** A line of the journal that cannot be used. */
export interface RejectedLine {
  readonly file: string;
  readonly line: number;
  /** Names fields and offsets, never values: it is logged. */
  readonly reason: string;
  /** The original bytes without the line ending, at most `MAX_REJECTED_BYTES` of them. */
  readonly bytes: Buffer;
}

export const MAX_REJECTED_BYTES = MAX_LINE_BYTES;

export const lastSequence = (batch: RecordBatch): number => batch.sequences[batch.sequences.length - 1]!;

export const lineStart = (batch: RecordBatch, index: number): number => (index === 0 ? 0 : batch.ends[index - 1]!);

export function lineAt(batch: RecordBatch, index: number): Buffer {
  return batch.lines.subarray(lineStart(batch, index), batch.ends[index]);
}

/** How many records have a sequence number up to and including `sequence`. */
export function countThrough({ sequences }: RecordBatch, sequence: number): number {
  let low = 0;
  let high = sequences.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sequences[middle]! <= sequence) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The records with `after < Sequence <= last`, if there are any. The lines are shared, not copied. */
export function recordsBetween(batch: RecordBatch, after: number, last: number): RecordBatch | undefined {
  const from = countThrough(batch, after);
  const to = countThrough(batch, last);
  if (from >= to) return undefined;
  if (from === 0 && to === batch.sequences.length) return batch;
  if (batch instanceof ScannedBatch) return batch.slice(from, to);
  return { term: batch.term, sequences: batch.sequences.subarray(from, to), ...sliceLines(batch, from, to) };
}

/** Joins batches of one term that follow one another. */
export function joinBatches(batches: readonly RecordBatch[]): RecordBatch {
  if (batches.length === 1) return batches[0]!;
  if (batches.every((batch) => batch instanceof ScannedBatch)) {
    return batches.reduce((builder, batch) => builder.add(batch), sharedBuilder(batches[0]!.schema)).take()!;
  }
  const count = batches.reduce((sum, batch) => sum + batch.sequences.length, 0);
  const sequences = new Float64Array(count);
  const ends = new Uint32Array(count);
  const lines = Buffer.allocUnsafe(batches.reduce((sum, batch) => sum + batch.lines.length, 0));
  let filled = 0;
  let offset = 0;
  for (const batch of batches) {
    sequences.set(batch.sequences, filled);
    for (const end of batch.ends) ends[filled++] = offset + end;
    offset += batch.lines.copy(lines, offset);
  }
  return { term: batches[0]!.term, lines, sequences, ends };
}
