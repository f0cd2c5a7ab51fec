import { KEY_TAG, VALUE_TAG } from '../../../core/kernel/layout.js';
import type { TableSchema } from '../../../core/model/columns.js';
import type { Compression } from '../../../core/settings.js';
import { type LeafField, layoutOf, typeInFile } from '../layout.js';
import type { ColumnStatistics, ParquetFlavour } from '../parquet-file.js';
import { compareBounds, mergeBounds } from './bounds.js';
import { type ColumnChunk, encodeColumnChunk } from './column-chunk.js';
import { columnsOfRows, type TagType } from './columns-of-rows.js';
import { flatLeaf, listLeaves } from './leaves.js';

export interface Encoding {
  readonly schema: TableSchema;
  readonly compression: Compression;
  readonly flavour: ParquetFlavour;
}

export interface RowGroup {
  readonly rows: number;
  /** One for each leaf column. */
  readonly chunks: readonly ColumnChunk[];
}

const tagTypeOf = (field: LeafField): TagType => ({ type: typeInFile(field), isWidened: field.isWidened });

/** Takes packed rows. */
export function encodeRowGroup(blocks: readonly Buffer[], { schema, compression, flavour }: Encoding): RowGroup {
  const layout = layoutOf(schema, flavour);
  const types = new Map<number, TagType>();
  for (const [tag, field] of layout.entries()) {
    if (field.type !== 'attributes') types.set(tag, tagTypeOf(field));
    else types.set(tag, { type: 'int' }).set(KEY_TAG, tagTypeOf(field.key)).set(VALUE_TAG, tagTypeOf(field.value));
  }
  const { rows, byTag, end } = columnsOfRows(blocks, types, flavour.kind === 'iceberg' ? schema.timeColumn : undefined);
  const chunks = layout.flatMap((field, tag) => {
    const own = byTag.get(tag)!;
    const leaves =
      field.type === 'attributes'
        ? listLeaves(field, { lengths: own, keys: byTag.get(KEY_TAG)!, values: byTag.get(VALUE_TAG)! })
        : [flatLeaf(field, own)];
    return leaves.map((leaf) => encodeColumnChunk(leaf, end, compression));
  });
  return { rows, chunks };
}

const mergeStatistics = (a: ColumnStatistics, b: ColumnStatistics): ColumnStatistics => ({
  ...a,
  sizeBytes: a.sizeBytes + b.sizeBytes,
  valueCount: a.valueCount + b.valueCount,
  nullCount: a.nullCount + b.nullCount,
  bounds: mergeBounds(a.type, a.bounds, b.bounds),
});

/** Of a whole file, which has at least one group. */
export const statisticsOfFile = (groups: readonly RowGroup[]): ColumnStatistics[] =>
  groups[0]!.chunks.map((_, leaf) => groups.map(({ chunks }) => chunks[leaf]!.statistics).reduce(mergeStatistics));

/** Whether no group has a value in this column below one of the group before it. */
export function areInOrder(groups: readonly RowGroup[], path: string): boolean {
  const columns = groups.map(({ chunks }) => chunks.find(({ statistics }) => statistics.path === path)!.statistics);
  return columns
    .slice(1)
    .every(({ type, bounds }, index) => compareBounds(type, columns[index]!.bounds!.max, bounds!.min) <= 0);
}
