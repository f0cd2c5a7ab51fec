import { crc32 } from 'node:zlib';
import { type Anchor, anchorAt, timeAt } from '../../core/anchor.js';
import { pickRows } from '../../core/model/pick-rows.js';
import type { Range } from '../../core/model/ranges.js';
import { countThrough, type RecordBatch } from '../../core/model/records.js';
import { DAY_MS, millisecondOf } from '../../core/model/time.js';
import { awaitedLater } from '../../core/runtime/promises.js';
import type { Commit } from '../../tables/table.js';
import type { Stretch } from '../producers/row-producer.js';
import type { TermFacts } from '../state/checkpoint.js';
import type { RowGroups } from './row-groups.js';

export interface CommitLimits {
  readonly rows: number;
  readonly files: number;
  readonly journalBytes: number;
  readonly stretches: number;
}

/** Whatever the batch settings, a commit ends here, so that a Lambda can always build it again from nothing. */
export const COMMIT_CAPS = { files: 64, journalBytes: 256 * 1024 * 1024, stretches: 10_000 };

/** A catalog takes one commit at a time, and lists them all in each. So it gets larger ones, of several batches. */
export const TRANSACTION_JOURNAL_FACTOR = 8;

/** For a commit whose end a plan has fixed. */
export const NO_LIMITS: CommitLimits = { rows: Infinity, files: Infinity, journalBytes: Infinity, stretches: Infinity };

/** The loaders of a process are given the same batches, and most ask the same of them. */
const checksums = new WeakMap<RecordBatch, Map<string, number>>();

function checksumThrough(records: RecordBatch, count: number, before: number): number {
  const known = checksums.get(records) ?? new Map<string, number>();
  const question = `${count} ${before}`;
  const checksum = known.get(question) ?? crc32(records.lines.subarray(0, records.ends[count - 1]), before);
  checksums.set(records, known.set(question, checksum));
  return checksum;
}

/** The next commit of one term, built in memory as records arrive. It is only a cache of the log. */
export class NextCommit {
  last: number;
  rows = 0;
  /** When its oldest frame was staged. */
  sinceMs = Infinity;
  private receivedAtMs = 0;
  /** Gaps that it crosses, and that no checkpoint records yet. */
  readonly gaps: Range[] = [];
  private files: Promise<Commit['files']> | undefined;
  private records = 0;
  private journalBytes = 0;
  private stretches = 0;
  private firstRecord: Anchor | undefined;
  /** It is hashed only for the commit, and is a copy, so that its frame can be freed. */
  private lastRecord: RecordBatch | undefined;
  private timeBeforeLast: string | undefined;

  constructor(
    readonly after: number,
    private readonly limits: CommitLimits,
    private readonly groups: RowGroups,
    /** Of the term's records so far, if it is known. */
    public checksum: number | undefined,
  ) {
    this.last = after;
  }

  get batchRows(): number {
    return this.groups.batchRows;
  }

  get isFull(): boolean {
    const { rows, files, journalBytes, stretches } = this.limits;
    return (
      this.rows >= rows || this.groups.size >= files || this.journalBytes >= journalBytes || this.stretches >= stretches
    );
  }

  /** Takes the stretch with its rows, or ends on an earlier row if the rows or the files reach their limit there. */
  async add({ last, records, stagedAtMs }: Stretch, rows: RecordBatch | undefined): Promise<void> {
    const room = this.limits.rows - this.rows;
    const taken = rows ? await this.groups.add(rows, room, this.limits.files) : 0;
    this.last = rows && (taken < rows.sequences.length || taken === room) ? rows.sequences[taken - 1]! : last;
    this.rows += taken;
    this.stretches++;
    this.sinceMs = Math.min(this.sinceMs, stagedAtMs);

    this.receivedAtMs = Math.max(this.receivedAtMs, stagedAtMs);

    const count = records ? countThrough(records, this.last) : 0;
    if (!records || count === 0) return;
    this.records += count;
    this.journalBytes += records.ends[count - 1]!;
    this.firstRecord ??= anchorAt(records, 0);
    if (this.checksum !== undefined) this.checksum = checksumThrough(records, count, this.checksum);
    this.timeBeforeLast = count > 1 ? timeAt(records, count - 2) : this.lastRecord && timeAt(this.lastRecord, 0);
    this.lastRecord = pickRows(records, [count - 1]);
  }

  /** May be called early, and again. */
  finish(): Promise<Commit['files']> {
    this.files ??= awaitedLater(this.groups.finish());
    return this.files;
  }

  discard(): void {
    this.groups.discard();
  }

  /** What will be known of the term's records once this is committed. */
  factsAfter(before: TermFacts): TermFacts {
    if (!this.lastRecord) return {};
    const isFirst = !before.first || this.firstRecord!.sequence <= before.first.sequence;
    const lastTime = timeAt(this.lastRecord, 0);
    const timeBefore = this.timeBeforeLast ?? before.lastTime ?? lastTime;
    const records = isFirst ? this.records : before.records && before.records + this.records;
    return {
      first: isFirst ? this.firstRecord : before.first,
      last: anchorAt(this.lastRecord, 0),
      records,
      checksum: records && this.checksum,
      lastTime,
      // One damaged timestamp must not say that the table is complete for years ahead.
      completeThrough: millisecondOf(lastTime) - millisecondOf(timeBefore) > DAY_MS ? timeBefore : lastTime,
      receivedAtMs: this.receivedAtMs,
    };
  }
}
