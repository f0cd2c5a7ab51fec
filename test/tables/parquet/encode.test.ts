import { parquetMetadata } from 'hyparquet';
import { describe, expect, test } from 'vitest';
import { MalformedLineError } from '../../../lib/core/errors.js';
import { TABLES } from '../../../lib/core/model/columns.js';
import { collect } from '../../../lib/core/runtime/collections.js';
import { fromLines, messageLine, toLines } from '../../support/messages.js';
import {
  decode,
  duckdb,
  encode,
  fieldIdsOf,
  formatOf,
  fullLines,
  fullRows,
  LARGEST,
  linesOf,
  saved,
} from './fixtures.js';

const { messages, orders } = TABLES;

async function readByDuckDb(schema, body) {
  const select = ({ name, type }) =>
    type === 'timestamp'
      ? `strftime(make_timestamp(epoch_us("${name}")), '%Y-%m-%d %H:%M:%S.%g') AS "${name}"`
      : `"${name}"`;
  const rows = await duckdb(`SELECT ${schema.columns.map(select)} FROM '${saved(body)}'`);
  const longs = schema.columns.filter(({ type }) => type === 'long');
  return rows.map((row) => ({ ...row, ...Object.fromEntries(longs.map(({ name }) => [name, Number(row[name])])) }));
}

describe.each([
  ['plain', 'GZIP', messages],
  ['plain', 'UNCOMPRESSED', orders],
  ['iceberg', 'UNCOMPRESSED', messages],
  ['iceberg', 'GZIP', orders],
])('%s, %s', (kind, compression, schema) => {
  const format = formatOf(kind, { schema, compression });

  test.each([
    [1, 1],
    [100, 100],
    [100, 3],
    [1100, 300],
  ])('DuckDB and our decoder read every value of %i rows that repeat after %i', async (count, period) => {
    const rows = fullRows(schema, count, period);
    const lines = fullLines(schema, rows);
    const file = await encode(format, lines);
    expect(await readByDuckDb(schema, file.body)).toEqual(rows);
    expect((await decode(format, file.body)).toString()).toBe(lines.toString());
    expect(file).toMatchObject({ rows: count, rounded: 0, clamped: 0 });
  });

  test('a file with no rows is valid', async () => {
    const { body } = await encode(format);
    expect(await readByDuckDb(schema, body)).toEqual([]);
    expect(await decode(format, body)).toHaveLength(0);
  });
});

describe('the footer', () => {
  const lines = fullLines(messages, fullRows(messages, 60, 5));

  test.each([
    ['plain', 'TIMESTAMP', 'MILLIS'],
    ['iceberg', 'TIMESTAMP WITH TIME ZONE', 'MICROS'],
  ])('of a %s file gives names in their own case, and exact types', async (kind, timestamp, unit) => {
    const { body } = await encode(formatOf(kind), lines);
    const types = {
      long: 'BIGINT',
      int: 'INTEGER',
      decimal: 'DECIMAL(38,12)',
      string: 'VARCHAR',
      boolean: 'BOOLEAN',
      attributes: 'STRUCT(Key INTEGER, Value VARCHAR)[]',
      timestamp,
    };
    const described = await duckdb(`DESCRIBE FROM '${saved(body)}'`);
    expect(described.map((column) => [column.column_name, column.column_type.replaceAll('"', '')])).toEqual(
      messages.columns.map(({ name, type }) => [name, types[type]]),
    );
    const elementOf = (name) => parquetMetadata(body).schema.find((element) => element.name === name);
    expect(elementOf('Timestamp').logical_type.unit).toBe(unit);
    expect(elementOf('Quantity')).toMatchObject({ type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16 });
  });

  test("keeps every Iceberg field id, down to the list's element and its fields", async () => {
    const { body } = await encode(formatOf('iceberg'), lines);
    const found = await duckdb(`SELECT name, field_id::INT AS id FROM parquet_schema('${saved(body)}') OFFSET 1`);
    const expected = [...fieldIdsOf(messages)].map(([path, { id }]) => ({ name: path.split('.').at(-1), id }));
    expect(found).toEqual(expected.toSpliced(-3, 0, { name: 'list', id: null }));
  });

  test('lists only plain and dictionary values in version 1 pages, and never run-length booleans', async () => {
    const { body } = await encode(formatOf('iceberg'), lines);
    const chunks = await duckdb(`SELECT path_in_schema AS path, encodings FROM parquet_metadata('${saved(body)}')`);
    // RLE stands for the levels. It disappears where a column has none.
    expect(new Set(chunks.map((chunk) => chunk.encodings))).toEqual(new Set(['PLAIN, RLE', 'PLAIN_DICTIONARY, RLE']));
    const booleans = linesOf(Array(40).fill({ OrderUnknown: true }));
    const required = await encode(formatOf('iceberg', { required: ['OrderUnknown'] }), booleans);
    expect(
      await duckdb(`SELECT encodings FROM parquet_metadata('${saved(required.body)}') WHERE type = 'BOOLEAN'`),
    ).toEqual([{ encodings: 'PLAIN' }]);
  });

  test('agrees with the sizes and counts that the encoder reports, and they account for every byte', async () => {
    const { body, columns } = await encode(formatOf('iceberg'), lines);
    const footer = await duckdb(`
      SELECT total_compressed_size::INT AS sizeBytes, num_values::INT AS valueCount, stats_null_count::INT AS nullCount
      FROM parquet_metadata('${saved(body)}')`);
    expect(columns).toMatchObject(footer);
    const pageBytes = columns.reduce((sum, column) => sum + column.sizeBytes, 0);
    const indexBytes = parquetMetadata(body).row_groups[0].columns.reduce(
      (sum, chunk) => sum + chunk.column_index_length + chunk.offset_index_length,
      0,
    );
    expect(4 + pageBytes + indexBytes + body.readInt32LE(body.length - 8) + 8).toBe(body.length);
  });
});

describe('statistics', () => {
  const SYMBOLS = ['', 'a', 'é', '\uffff', '😀', '😀'.repeat(20), `${'z'.repeat(64)}b`, '\u{10ffff}'.repeat(2000)];
  const PRICES = [127, 128, -128, -129].map((unscaled) => `${unscaled}e-12`).concat('-1.5', LARGEST, `-${LARGEST}`);
  const TIMES = ['1969-12-31 23:59:59.999', '1970-01-01 00:40:00.000', '1970-01-01 00:00:01.000'];

  test.each([
    ['Symbol', 'VARCHAR', SYMBOLS],
    ['LimitPrice', 'DECIMAL(38,12)', PRICES],
    ['Flags', 'INTEGER', [-2147483647, -1, 0, 256, 2147483647]],
    ['Term', 'BIGINT', [0, 2 ** 31, 2 ** 32, 2 ** 53 - 1]],
    ['ExpireTime', 'TIMESTAMPTZ', TIMES],
  ])(
    'never hide a value of %s from an equality filter, whichever other shares its file',
    async (name, type, values) => {
      const format = formatOf('iceberg');
      const paths = [];
      for (const [index, a] of values.entries()) {
        for (const b of values.slice(index + 1)) {
          paths.push(`'${saved((await encode(format, linesOf([{ [name]: a }, { [name]: b }]))).body)}'`);
        }
      }
      for (const value of values) {
        const literal = `'${value}${type === 'TIMESTAMPTZ' ? '+00' : ''}'::${type}`;
        const [{ found }] = await duckdb(
          `SELECT count(*)::INT found FROM read_parquet([${paths}]) WHERE ${name} = ${literal}`,
        );
        expect(found).toBe(values.length - 1);
      }
    },
  );

  test('are exact and whole, ordered by sign and by UTF-8', async () => {
    const long = 'a'.repeat(5000);
    const { columns } = await encode(
      formatOf('iceberg'),
      linesOf([
        { Symbol: '\uffff', LimitPrice: '128e-12', Flags: 7, Attributes: [{ Key: 2, Value: null }] },
        { Symbol: '😀', LimitPrice: '-129e-12', Flags: -1, Attributes: [] },
        { Symbol: long, LimitPrice: '-128e-12', OrderUnknown: true },
      ]),
    );
    const of = (path) => columns.find((column) => column.path === path);
    const hex = (path) => [of(path).bounds.min.toString('hex'), of(path).bounds.max.toString('hex')];
    expect(of('Symbol').bounds).toEqual({ min: Buffer.from(long), max: Buffer.from('😀') });
    expect(hex('LimitPrice')).toEqual([`${'ff'.repeat(15)}7f`, `${'00'.repeat(15)}80`]);
    expect(hex('Flags')).toEqual(['ffffffff', '07000000']);
    expect(hex('OrderUnknown')).toEqual(['00', '01']);
    expect(of('Timestamp').bounds.min.readBigInt64LE()).toBe(BigInt(Date.UTC(2026, 2, 2, 9, 30)) * 1000n);
    expect(of('Flags')).toMatchObject({ valueCount: 3, nullCount: 1 });
    expect(of('Attributes.element.Key')).toMatchObject({ valueCount: 3, nullCount: 2 });
    expect(of('StopPrice')).toMatchObject({ nullCount: 3, bounds: undefined });
  });
});

describe('row order', () => {
  const lines = linesOf(
    [2, 1, 2, 0, 1].map((second, row) => ({
      Timestamp: `2026-03-02 09:30:0${second}.000`,
      Attributes: Array(row).fill({ Key: row, Value: `of ${row}` }),
    })),
  );

  test.each([
    ['plain', [0, 1, 2, 3, 4]],
    ['iceberg', [3, 1, 4, 0, 2]],
  ])('in a %s file is %j, and attributes stay with their row', async (kind, order) => {
    const format = formatOf(kind);
    const stored = await decode(format, (await encode(format, lines)).body);
    expect(fromLines(stored)).toEqual(order.map((row) => fromLines(lines)[row]));
  });
});

describe('required Iceberg fields', () => {
  const LIST_PATHS = ['Attributes', 'Attributes.element', 'Attributes.element.Key', 'Attributes.element.Value'];
  const attributes = [[], [{ Key: 1, Value: 'a' }], Array(2).fill({ Key: 2, Value: '' })];

  test.each([...LIST_PATHS.map((path) => [[path]]), [[...LIST_PATHS, 'Term', 'Type']]])('%j', async (required) => {
    const format = formatOf('iceberg', { required });
    const lines = linesOf(attributes.map((Attributes) => ({ Attributes })));
    const { body } = await encode(format, lines);
    expect((await duckdb(`FROM '${saved(body)}'`)).map((row) => row.Attributes)).toEqual(attributes);
    expect(await decode(format, body)).toEqual(lines);
    const marked = parquetMetadata(body).schema.filter((element) => element.repetition_type === 'REQUIRED');
    expect(marked).toHaveLength(required.length);
  });

  test.each(['Symbol', 'Attributes', 'Attributes.element.Value'])('refuse a null in %s by name', async (path) => {
    const lines = linesOf([{}, { Attributes: [{ Key: 1, Value: null }] }]);
    await expect(encode(formatOf('iceberg', { required: [path] }), lines)).rejects.toThrow(`requires ${path},`);
  });
});

test('columns that outgrow a page or a dictionary keep every value, and are decoded in bounded pieces', async () => {
  const rows = Array.from({ length: 12_000 }, (_, row) => ({
    OrderId: `order-${row}`,
    UserData: `${row >> 2}`.padEnd(row < 4000 ? 3000 : 1, 'x'),
    Reason: row === 77 ? 'y'.repeat(400_000) : null,
    Attributes: Array.from({ length: 7 }, (_, item) => ({ Key: row >> 1, Value: `${row * 7 + item}` })),
  }));
  const lines = linesOf(rows);
  const format = formatOf('plain');
  const { body } = await encode(format, lines);
  const pieces = await collect(format.decode(body));
  expect(Buffer.concat(pieces).equals(lines)).toBe(true);
  expect(pieces.filter((piece) => piece.length > 1024 * 1024 || piece.at(-1) !== 0x0a)).toEqual([]);
  expect(
    await duckdb(`
      SELECT count(*)::INT AS matching FROM '${saved(body)}'
      WHERE OrderId = 'order-' || (Sequence - 1) AND rtrim(UserData, 'x')::INT = (Sequence - 1) // 4
        AND Attributes[7].Value::INT = Sequence * 7 - 1 AND Attributes[1].Key = (Sequence - 1) // 2`),
  ).toEqual([{ matching: rows.length }]);
});

test.each([
  [65_535, 'PLAIN_DICTIONARY'],
  [65_536, 'PLAIN,'],
])('%i values that repeat are all kept, as %s', async (distinct, encoding) => {
  const thrice = (row) =>
    Array.from({ length: 3000 }, (_, item) => ({ Key: (row * 1000 + ((item / 3) | 0)) % distinct, Value: null }));
  const lines = linesOf(Array.from({ length: 66 }, (_, row) => ({ Attributes: thrice(row) })));
  const file = saved((await encode(formatOf('plain'), lines)).body);
  expect(
    await duckdb(`
      SELECT (SELECT encodings FROM parquet_metadata('${file}') WHERE path_in_schema LIKE '%Key') AS encodings, count(*)::INT AS matching
      FROM (SELECT Sequence, unnest(Attributes).Key AS key, generate_subscripts(Attributes, 1) - 1 AS item FROM '${file}')
      WHERE key = ((Sequence - 1) * 1000 + item // 3) % ${distinct}`),
  ).toEqual([{ encodings: expect.stringContaining(encoding), matching: 66 * 3000 }]);
});

test('the same rows give the same bytes, however they are split and whatever other encoders do meanwhile', async () => {
  const format = formatOf('iceberg');
  const lines = fullLines(messages, fullRows(messages, 200, 20));
  const [encoder, other] = [format.createEncoder(), format.createEncoder()];
  for (const line of fromLines(lines)) {
    await encoder.add({ lines: toLines([line]) });
    await other.add({ lines: linesOf([{ Symbol: 'OTHER\t' }]) });
  }
  other.discard();
  expect((await encoder.finish()).body.equals((await encode(format, lines)).body)).toBe(true);
});

test.each([
  ['is not canonical', Buffer.from('{"Term":1}\n')],
  ['is cut short', linesOf([{}]).subarray(0, -1)],
  ['is not UTF-8', Buffer.from(`${messageLine({ Symbol: 'é' })}\n`, 'latin1')],
])('a line that %s is refused', async (_, line) => {
  await expect(encode(formatOf('plain'), line)).rejects.toThrow(MalformedLineError);
});
