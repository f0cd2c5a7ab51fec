import { createHash } from 'node:crypto';
import type { Compression } from '../../../config/settings.js';
import { KEY_TAG, ROW_END_TAG, VALUE_TAG } from '../../../kernel/layout.js';
import type { TableSchema } from '../../../model/columns.js';
import type { RowEncoder } from '../../format.js';
import { layoutOf } from '../layout.js';
import type { ParquetFile, ParquetFlavour } from '../parquet-file.js';
import { type ColumnChunk, encodeColumnChunk } from './column-chunk.js';
import { assembleFile } from './footer.js';
import { flatLeaf, listLeaves } from './leaves.js';
import { byteLengthOf, type RowPacker, tagOf, wordsFor } from './row-packer.js';
import { ValueColumn } from './value-column.js';

export interface ParquetOptions {
  readonly schema: TableSchema;
  readonly compression: Compression;
  readonly flavour: ParquetFlavour;
}

/**
 * Written by hand for speed. To outrun DuckDB, a message may cost about 5.5 microseconds from line to file, and
 * parquet-wasm was measured to spend all of that on encoding alone, with the Arrow table already built.
 */
export class ParquetEncoder implements RowEncoder<ParquetFile> {
  /** By tag. That of `Attributes` holds the length of each list. */
  private columns: ValueColumn[];
  private keys = new ValueColumn('int');
  private values = new ValueColumn('string');
  private readonly hash = createHash('sha256');
  private rows = 0;
  private rounded = 0;
  private clamped = 0;

  constructor(
    private readonly options: ParquetOptions,
    private readonly packer: RowPacker,
  ) {
    this.columns = options.schema.columns.map(({ type }) => new ValueColumn(type === 'attributes' ? 'int' : type));
  }

  async add(lines: Buffer): Promise<void> {
    const { rounded, clamped } = this.packer.pack(lines, (block) => {
      this.hash.update(block);
      this.distribute(block);
    });
    this.rounded += rounded;
    this.clamped += clamped;
  }

  async finish(): Promise<ParquetFile> {
    const { schema, compression, flavour } = this.options;
    const { rows, rounded, clamped, keys, values } = this;
    const layout = layoutOf(schema, flavour);
    const rowOrder = this.rowOrder();
    const chunks: ColumnChunk[] = [];
    for (const [index, field] of layout.entries()) {
      const column = this.columns[index]!;
      const leaves =
        field.type === 'attributes'
          ? listLeaves(field, { lengths: column, keys, values }, rowOrder)
          : [flatLeaf(field, column, rowOrder)];
      for (const leaf of leaves) chunks.push(await encodeColumnChunk(leaf, compression));
    }
    this.discard();
    return {
      body: assembleFile({ layout, flavour, compression, rows, chunks }),
      digest: this.hash.digest('hex'),
      rows,
      rounded,
      clamped,
      columns: chunks.map((chunk) => chunk.statistics),
    };
  }

  discard(): void {
    this.columns = [];
    this.keys = new ValueColumn('int');
    this.values = new ValueColumn('string');
  }

  private distribute(block: Int32Array): void {
    const { columns, keys, values } = this;
    for (let at = 0; at < block.length; ) {
      const header = block[at++]!;
      const tag = tagOf(header);
      const byteLength = byteLengthOf(header);
      if (tag < KEY_TAG) columns[tag]!.set(this.rows, block, at, byteLength);
      else if (tag === ROW_END_TAG) this.rows++;
      else if (tag === VALUE_TAG) values.set(keys.valueCount - 1, block, at, byteLength);
      else keys.set(keys.valueCount, block, at, byteLength);
      at += wordsFor(byteLength);
    }
  }

  private rowOrder(): Int32Array {
    const { schema, flavour } = this.options;
    const order = new Array<number>(this.rows);
    for (let row = 0; row < order.length; row++) order[row] = row;
    if (flavour.kind === 'iceberg') {
      const times = this.columns[schema.timeColumn]!;
      const compare = times.comparator();
      // An array's sort is stable, and takes one pass over rows that are in order already.
      order.sort((a, b) => compare(times.idAt(a), times.idAt(b)));
    }
    return new Int32Array(order);
  }
}
