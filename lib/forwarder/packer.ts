import { packRecords } from '../frames/data-frames.js';
import { buildFrame, type Frame } from '../frames/frame.js';
import { packRejects } from '../frames/notices.js';
import type { Range } from '../model/ranges.js';
import {
  countThrough,
  joinBatches,
  lastSequence,
  type RecordBatch,
  type RejectedLine,
  recordsBetween,
} from '../model/records.js';
import { hasElapsed } from '../runtime/clock.js';
import { awaitedLater } from '../runtime/promises.js';
import type { DataClaim } from './claims.js';
import type { ForwarderContext } from './options.js';

const REJECTS_PER_FRAME = { lines: 500, bytes: 256 * 1024 };

/** The records that prove `wanted`, which lies within the claim: a frame ends on a record, so perhaps one beyond. */
export function recordsProving({ batch }: DataClaim, wanted: Range): RecordBatch {
  return recordsBetween(batch, wanted.after, batch.sequences[countThrough(batch, wanted.last - 1)]!)!;
}

export function gapFrame(term: number, { after, last }: Range): Frame {
  return buildFrame({ kind: after === 0 ? 'head' : 'gap', term, after, last });
}

/** Gathers records and rejected lines into frames, and hands those on in order. */
export class Packer {
  private batches: RecordBatch[] = [];
  private after = 0;
  private bytes = 0;
  private rejects: RejectedLine[] = [];
  private rejectedBytes = 0;
  private openedAtMs: number | undefined;
  private scratch = Buffer.alloc(0);
  private packing: Promise<void> = Promise.resolve();

  constructor(
    private readonly context: ForwarderContext,
    private readonly onFrame: (frame: Frame) => void,
    private readonly handover?: ForwarderContext['handover'],
  ) {}

  async addRecords(batch: RecordBatch, after: number): Promise<void> {
    const previous = this.batches.at(-1);
    if (previous && (previous.term !== batch.term || lastSequence(previous) !== after)) await this.cut();
    if (this.batches.length === 0) this.after = after;
    this.openedAtMs ??= this.context.clock.now();
    this.batches.push(batch);
    this.bytes += batch.lines.length;
    if (this.bytes >= this.context.frameBytes) await this.cut();
  }

  async addRejected(rejected: RejectedLine): Promise<void> {
    this.openedAtMs ??= this.context.clock.now();
    // A copy, so that one line does not keep the whole chunk that it was read in.
    this.rejects.push({ ...rejected, bytes: Buffer.from(rejected.bytes) });
    this.rejectedBytes += rejected.bytes.length;
    if (this.rejects.length >= REJECTS_PER_FRAME.lines || this.rejectedBytes >= REJECTS_PER_FRAME.bytes)
      await this.cut();
  }

  async addGap(term: number, range: Range): Promise<void> {
    await this.drain();
    this.onFrame(gapFrame(term, range));
  }

  holds(term: number, sequence: number): boolean {
    return this.batches[0]?.term === term && sequence > this.after;
  }

  async cutIfLingering(): Promise<void> {
    const { clock, timing } = this.context;
    if (this.openedAtMs !== undefined && hasElapsed(this.openedAtMs, timing.lingerMs, clock.now())) await this.cut();
  }

  /** Waits for the frames that are already cut. */
  settle(): Promise<void> {
    return this.packing;
  }

  async drain(): Promise<void> {
    await this.cut();
    await this.packing;
  }

  /** One frame is compressed on another thread while the next is read. */
  private async cut(): Promise<void> {
    const { batches, after, rejects } = this;
    this.batches = [];
    this.rejects = [];
    this.bytes = 0;
    this.rejectedBytes = 0;
    this.openedAtMs = undefined;
    await this.packing;
    const pack = async () => {
      if (rejects.length > 0) (await packRejects(rejects)).forEach(this.onFrame);
      if (batches.length > 0) await this.packBatches(batches, after);
    };
    this.packing = awaitedLater(pack());
  }

  private async packBatches(batches: readonly RecordBatch[], after: number): Promise<void> {
    const { handover } = this;
    const batch = joinBatches(batches, handover ? undefined : (bytes) => this.scratchOf(bytes));
    for (const frame of await packRecords(batch, after)) {
      handover?.offer(frame, recordsBetween(batch, frame.after, frame.last)!);
      this.onFrame(frame);
    }
  }

  /** Lines that nobody keeps are joined in the same memory each time, which halves what the collector must free. */
  private scratchOf(bytes: number): Buffer {
    if (this.scratch.length < bytes) this.scratch = Buffer.allocUnsafe(2 * bytes);
    return this.scratch.subarray(0, bytes);
  }
}
