import { createHash } from 'node:crypto';
import { ROW_END_TAG } from '../../../core/kernel/layout.js';
import type { RecordBatch } from '../../../core/model/records.js';
import type { RowEncoder } from '../../format.js';
import { layoutOf } from '../layout.js';
import type { ParquetFile } from '../parquet-file.js';
import { assembleFile } from './footer.js';
import { areInOrder, type Encoding, encodeRowGroup, type RowGroup, statisticsOfFile } from './row-group.js';
import { packRows } from './row-packer.js';

/** About 100,000 messages. Only the rows of one group are held unencoded, so this bounds a writer's memory. */
const ROW_GROUP_BYTES = 32 * 2 ** 20;

export interface ParquetOptions extends Encoding {
  /** A row group ends with the row that brings its packed rows to this size. */
  readonly rowGroupBytes?: number;
}

/** The end of the first packed row that reaches so many bytes into the block. */
function endOfRowAt(block: Buffer, bytes: number): number {
  for (let at = 0; ; ) {
    const header = block.readUInt32LE(at);
    at += 4 + (((header >>> 8) + 3) & ~3);
    if (at >= bytes && header === ROW_END_TAG) return at;
  }
}

/**
 * Written by hand for speed: parquet-wasm was measured to spend 5.6 microseconds a message with the Arrow table already
 * built, which is about twice what this takes from a scanned batch.
 */
export class ParquetEncoder implements RowEncoder<ParquetFile> {
  private readonly hash = createHash('sha256');
  private groups: RowGroup[] = [];
  private blocks: Buffer[] = [];
  private blockBytes = 0;
  private rounded = 0;
  private clamped = 0;

  constructor(private readonly options: ParquetOptions) {}

  async add(rows: Pick<RecordBatch, 'lines'>): Promise<void> {
    const packed: Buffer[] = [];
    const { rounded, clamped } = packRows(rows, this.options, (block) => {
      this.hash.update(block);
      packed.push(Buffer.from(block));
    });
    this.rounded += rounded;
    this.clamped += clamped;
    for (const block of packed) this.keep(block);
  }

  async finish(): Promise<ParquetFile> {
    const { schema, compression, flavour } = this.options;
    if (this.blockBytes > 0 || this.groups.length === 0) this.endGroup();
    const { groups, rounded, clamped } = this;
    this.discard();
    return {
      ...assembleFile({ layout: layoutOf(schema, flavour), flavour, compression, groups }),
      digest: this.hash.digest('hex'),
      columns: statisticsOfFile(groups),
      isSortedByTime: flavour.kind === 'iceberg' && areInOrder(groups, schema.columns[schema.timeColumn]!.name),
      rounded,
      clamped,
    };
  }

  discard(): void {
    this.blocks = [];
    this.groups = [];
  }

  /** Groups end at the same rows however the blocks are cut, so that the same rows always give the same bytes. */
  private keep(block: Buffer): void {
    const groupBytes = this.options.rowGroupBytes ?? ROW_GROUP_BYTES;
    for (let rest = block; rest.length > 0; ) {
      const room = groupBytes - this.blockBytes;
      const end = rest.length > room ? endOfRowAt(rest, room) : rest.length;
      this.blocks.push(rest.subarray(0, end));
      this.blockBytes += end;
      if (this.blockBytes >= groupBytes) this.endGroup();
      rest = rest.subarray(end);
    }
  }

  private endGroup(): void {
    this.blockBytes = 0;
    this.groups.push(encodeRowGroup(this.blocks.splice(0), this.options));
  }
}
