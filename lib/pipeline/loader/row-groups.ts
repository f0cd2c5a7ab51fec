import { scanned } from '../../core/kernel/batch-builder.js';
import { RowCursor, type ScannedBatch } from '../../core/kernel/scanned-batch.js';
import type { TableSchema } from '../../core/model/columns.js';
import type { RecordBatch } from '../../core/model/records.js';
import { awaitedLater } from '../../core/runtime/promises.js';
import type { RowEncoder } from '../../tables/format.js';
import type { Commit, RowGroup, Table } from '../../tables/table.js';
import { PARTITION_LENGTH } from '../../tables/table.js';

const HOURS_IN = { hour: 1, day: 24 };

interface OpenGroup {
  group: RowGroup;
  readonly encoder: RowEncoder;
}

/** Sorts each batch of a commit's rows into one file for each partition, wherever their times step, and encodes as it goes. */
export class RowGroups {
  private readonly open = new Map<string, OpenGroup>();
  private readonly closed: Promise<Commit['files'][number]>[] = [];
  private rowsInBatch = 0;

  constructor(
    private readonly schema: TableSchema,
    private readonly table: Table,
    readonly batchRows = Infinity,
  ) {}

  get size(): number {
    return this.open.size + this.closed.length;
  }

  /** Takes rows from the batch's start until a limit is reached, and gives how many. */
  async add(rows: RecordBatch, maxRows: number, maxFiles: number): Promise<number> {
    const batch = scanned(rows, this.schema);
    const limit = Math.min(batch.sequences.length, maxRows);
    let taken = 0;
    while (taken < limit && this.size < maxFiles) {
      const run = this.runFrom(batch, taken, Math.min(limit, taken + this.batchRows - this.rowsInBatch));
      const open = this.open.get(run.partition);
      const encoder = open?.encoder ?? this.table.format.createEncoder();
      const before = open?.group ?? { rows: 0, firstSequence: run.firstSequence };
      const group = { ...run, rows: before.rows + run.rows, firstSequence: before.firstSequence };
      this.open.set(run.partition, { group, encoder });
      await encoder.add(batch.slice(taken, taken + run.rows));
      taken += run.rows;
      this.rowsInBatch += run.rows;
      if (this.rowsInBatch === this.batchRows) await this.endBatch();
    }
    return taken;
  }

  async finish(): Promise<Commit['files']> {
    await this.endBatch();
    return Promise.all(this.closed.splice(0));
  }

  discard(): void {
    for (const { encoder } of this.open.values()) encoder.discard();
    this.open.clear();
  }

  /** The last file is left to finish beside the next batch. */
  private async endBatch(): Promise<void> {
    this.rowsInBatch = 0;
    for (const [partition, { group, encoder }] of this.open) {
      await this.closed.at(-1);
      this.open.delete(partition);
      this.closed.push(awaitedLater(encoder.finish().then((encoded) => ({ ...group, encoded }))));
    }
  }

  /** The rows from `first`, and before `limit`, that share a partition. */
  private runFrom(batch: ScannedBatch, first: number, limit: number): RowGroup {
    const { partitionedBy } = this.table;
    const row = new RowCursor();
    const partitionAt = (index: number) => Math.floor(row.moveTo(batch, index).hour / HOURS_IN[partitionedBy]);
    const partition = partitionAt(first);
    let end = first + 1;
    while (end < limit && partitionAt(end) === partition) end++;
    const lastTime = row.moveTo(batch, end - 1).string(this.schema.timeColumn);
    return {
      partition: lastTime.slice(0, PARTITION_LENGTH[partitionedBy]),
      rows: end - first,
      firstSequence: batch.sequences[first]!,
      lastSequence: batch.sequences[end - 1]!,
      lastTime,
    };
  }
}
