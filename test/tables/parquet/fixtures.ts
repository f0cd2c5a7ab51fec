import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { TABLES } from '../../../lib/core/model/columns.js';
import { collect } from '../../../lib/core/runtime/collections.js';
import { parquetFormat } from '../../../lib/tables/parquet/parquet-format.js';
import { tempFolder } from '../../support/files.js';
import { messageLine, toLines } from '../../support/messages.js';

export const LARGEST = '99999999999999999999999999.999999999999';

const pathsOf = (schema) => [
  ...schema.columns.map(({ name }) => name),
  'Attributes.element',
  'Attributes.element.Key',
  'Attributes.element.Value',
];

/** The ids count down, so that a column's place cannot pass for its id. */
export const fieldIdsOf = (schema, required = []) =>
  new Map(pathsOf(schema).map((path, index) => [path, { id: 500 - index, required: required.includes(path) }]));

export function formatOf(kind, { schema = TABLES.messages, compression = 'GZIP', required = [] } = {}) {
  const flavour = kind === 'plain' ? { kind } : { kind, fieldIds: fieldIdsOf(schema, required) };
  return parquetFormat({ schema, compression, flavour });
}

export const linesOf = (rows) => toLines(rows.map((fields, index) => messageLine({ Sequence: index + 1, ...fields })));

export async function encode(format, ...pieces) {
  const encoder = format.createEncoder();
  for (const lines of pieces) await encoder.add({ lines });
  return encoder.finish();
}

export async function decode(format, body, deletedPositions?) {
  return Buffer.concat(await collect(format.decode(body, deletedPositions)));
}

export function saved(body) {
  const path = join(tempFolder(), 'rows.parquet');
  writeFileSync(path, body);
  return path;
}

let connection: ReturnType<DuckDBInstance['connect']> | undefined;

/** The codecs of all Parquet files under a folder, as DuckDB finds them. */
export async function codecsIn(folder) {
  const sql = 'SELECT DISTINCT compression FROM parquet_metadata($1) ORDER BY 1';
  return (await duckdb(sql, [`${folder}/**/*.parquet`])).map(({ compression }) => compression);
}

export async function duckdb(sql, parameters?) {
  const options = { autoinstall_known_extensions: 'false', threads: '1' };
  connection ??= DuckDBInstance.create(':memory:', options).then((instance) => instance.connect());
  return (await (await connection).runAndReadAll(sql, parameters)).getRowObjectsJson();
}

const VALUE_MAKERS = {
  long: (n) => 2 ** 40 + n,
  int: (n) => (n % 2 ? n : -n),
  decimal: (n) => `${n % 3 ? '' : '-'}${n}9999999.12345678901${1 + (n % 9)}`,
  string: (n) => `${['plain ', 'é', '😀', '"\\\n', ''][n % 5]}${n % 11 ? n : ''}`,
  timestamp: (n) => new Date(Date.UTC(2026, 2, 2) + n * 1001).toISOString().replace('T', ' ').slice(0, -1),
  boolean: (n) => n % 3 === 0,
  attributes: (n) =>
    Array.from({ length: n % 4 }, (_, item) => ({ Key: n - item, Value: item === 1 ? null : `v${n}` })),
};

/** Rows in time order that use every column, with nulls. Values repeat after `period` rows. */
export function fullRows(schema, count, period = count) {
  return Array.from({ length: count }, (_, row) =>
    Object.fromEntries(
      schema.columns.map(({ name, type }, column) => {
        if (type === 'long' || column === schema.timeColumn) return [name, VALUE_MAKERS[type](row + column)];
        return [name, (row + column) % 7 === 0 ? null : VALUE_MAKERS[type]((row % period) + column + 1)];
      }),
    ),
  );
}

export function fullLines(schema, rows) {
  const spell = (type, value) => {
    if (value === null) return type === 'int' ? '-2147483648' : 'null';
    return type === 'decimal' ? value : JSON.stringify(value);
  };
  return toLines(
    rows.map((row) => `{${schema.columns.map(({ name, type }) => `"${name}":${spell(type, row[name])}`).join(',')}}`),
  );
}

/** Three pages' worth: `Reason` is null throughout the second, and lists make the pages of `Attributes` end elsewhere. */
export const pagedLines = () =>
  linesOf(
    Array.from({ length: 41_000 }, (_, row) => ({
      OrderId: `order-${String(row).padStart(5, '0')}`,
      Symbol: ['z', 'é', 'a'][Math.floor(row / 15_000)],
      LimitPrice: `${(row % 1000) - Math.floor(row / 20)}.5`,
      Reason: row < 20_000 || row === 40_500 ? `reason ${row % 7}` : null,
      Attributes: row % 9 ? null : Array(row % 5).fill({ Key: row, Value: `of ${row}` }),
    })),
  );
