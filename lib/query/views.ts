import type { GlueDatabase } from '../glue/names.js';
import type { SqlType } from '../glue/types.js';
import { ABSENT_INT, type Column, ORDER_COLUMNS, TABLES, type TableName } from '../model/columns.js';
import type { Filter } from '../model/message-types.js';
import { readSqlFile, type SqlFile } from './sql-files.js';
import { quoteName } from './sql-text.js';

interface ViewDeclaration {
  /** The table that it reads, or the view, which is declared before it. */
  readonly reads: string;
  /** The filters on `messages` that leave its answers true. */
  readonly allowsFilters?: readonly Filter[];
  readonly columns: Readonly<Record<string, SqlType>>;
}

export interface View extends SqlFile, Pick<ViewDeclaration, 'columns'> {}

const orderColumns = Object.fromEntries(ORDER_COLUMNS.slice(1).map(({ name, type }) => [name, type]));

/** Each has a file in sql/views. Glue stores a view's columns apart from its query, so they are declared here. */
const VIEWS: Readonly<Record<string, ViewDeclaration>> = {
  orders_view: {
    reads: 'orders',
    columns: { ...orderColumns, term: 'long', date: 'date', hour: 'int', totalValue: 'double' },
  },
};

/** A table as the views see it, alike in every format: UTC times, nulls for absent integers, and partition columns. */
function uniformTable(table: TableName, { name: database, format, sources }: GlueDatabase): string {
  const { columns, timeColumn } = TABLES[table];
  const value = ({ name, type }: Column): string => {
    if (type === 'int') return `NULLIF(${quoteName(name)}, ${ABSENT_INT})`;
    if (type !== 'timestamp' || format !== 'iceberg') return quoteName(name);
    return `CAST(date_trunc('millisecond', ${quoteName(name)}) AT TIME ZONE 'UTC' AS timestamp)`;
  };
  const time = value(columns[timeColumn]!);
  const selected = [
    ...columns.slice(1).map((column) => `${value(column)} AS ${quoteName(column.name)}`),
    'CAST(term AS bigint) AS term',
    `${format === 'iceberg' ? `CAST(${time} AS date)` : '"date"'} AS "date"`,
    `CAST(${format === 'iceberg' ? `hour(${time})` : '"hour"'} AS integer) AS "hour"`,
  ];
  return `SELECT ${selected.join(', ')} FROM ${quoteName(database)}.${quoteName(sources[table]!.name)}`;
}

/** The views that a database's tables can answer, each after those it reads. The text runs on Athena and DuckDB. */
export function viewsOf(database: GlueDatabase): View[] {
  const views: View[] = [];
  for (const [name, { reads, allowsFilters, columns }] of Object.entries(VIEWS)) {
    const file = readSqlFile('views', name);
    if (reads === 'messages' || reads === 'orders') {
      const source = database.sources[reads];
      if (!source || (source.filter && !allowsFilters?.includes(source.filter))) continue;
      const sql = `WITH ${reads} AS (${uniformTable(reads, database)})\nSELECT * FROM (\n${file.sql}\n) AS body`;
      views.push({ ...file, sql, columns });
    } else if (views.some((view) => view.name === reads)) {
      views.push({ ...file, columns });
    }
  }
  return views;
}
