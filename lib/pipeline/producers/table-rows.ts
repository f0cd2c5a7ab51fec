import { MalformedLineError } from '../../core/errors.js';
import { scanned, sharedBuilder } from '../../core/kernel/batch-builder.js';
import { RowCursor } from '../../core/kernel/scanned-batch.js';
import { TABLES, type TableName } from '../../core/model/columns.js';
import { passesFilter } from '../../core/model/message-types.js';
import type { RecordBatch } from '../../core/model/records.js';
import type { LoaderSettings } from '../../core/settings.js';

/** What a run of records gives each table, before any filter. */
export type RowsByTable = { readonly [Table in TableName]?: RecordBatch | undefined };

/** The rows that a loader with these settings keeps. */
export function rowsFor(
  { table, filter }: Pick<LoaderSettings, 'table' | 'filter'>,
  { [table]: rows }: RowsByTable,
): RecordBatch | undefined {
  if (!rows || filter === undefined) return rows;
  const all = scanned(rows, TABLES[table]);
  const kept = sharedBuilder(all.schema);
  const row = new RowCursor();
  for (let index = 0; index < all.sequences.length; index++) {
    const { type } = row.moveTo(all, index);
    if (type === undefined) throw new MalformedLineError(`The record ${all.sequences[index]} has an unknown type.`);
    if (passesFilter(type, filter)) kept.add(all, index, index + 1);
  }
  return kept.take();
}
