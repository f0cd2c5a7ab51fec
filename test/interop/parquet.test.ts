import { execFile, execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { compact } from '../../lib/archive/compact/compact.js';
import { TABLES } from '../../lib/core/model/columns.js';
import { parquetFormat } from '../../lib/tables/parquet/parquet-format.js';
import { trinoType } from '../../lib/tables/sql-types.js';
import { projectRoot } from '../support/cli.js';
import { tempFolder } from '../support/files.js';
import { MemorySite } from '../support/memory-site.js';
import { linesFrom } from '../support/memory-warehouse.js';
import { fromLines } from '../support/messages.js';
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
  pagedLines,
  saved,
} from '../tables/parquet/fixtures.js';
import { serverBinary } from './servers/process.js';
import { startTrino } from './servers/trino.js';

const { messages, orders } = TABLES;

const PRELUDE = `
import decimal, json, sys
import pyarrow.parquet as pq
path, given = sys.argv[1], json.loads(sys.argv[2])
def spell(value):
    if isinstance(value, decimal.Decimal): return format(value, 'f')
    return value.replace(tzinfo=None).isoformat(' ', 'milliseconds')
`;

/** Runs a script that sets `result`, with the file at `path` and the argument in `given`. */
async function pyarrow(script, path, given = null) {
  const program = `${PRELUDE}${script}\nprint(json.dumps(result, default=spell))`;
  const args = ['-c', program, path, JSON.stringify(given)];
  const { stdout } = await promisify(execFile)(serverBinary('python', 'python'), args, { maxBuffer: 2 ** 26 });
  return JSON.parse(stdout);
}

/** These tests may run on a Node that cannot write ZSTD. */
function inZstd(lines) {
  const script = `
import { readFileSync } from 'node:fs';
import { TABLES } from './dist/lib/core/model/columns.js';
import { parquetFormat } from './dist/lib/tables/parquet/parquet-format.js';
const encoder = parquetFormat({ schema: TABLES.messages, compression: 'ZSTD', flavour: { kind: 'plain' } }).createEncoder();
await encoder.add({ lines: readFileSync(process.argv[1]) });
process.stdout.write((await encoder.finish()).body);`;
  const args = ['--input-type=module', '--eval', script, saved(lines)];
  return execFileSync(serverBinary('node24', 'node'), args, { cwd: projectRoot, maxBuffer: 2 ** 26 });
}

describe('pyarrow reads our files', () => {
  test('ZSTD: every value of every column', async () => {
    const rows = fullRows(messages, 700);
    const script = `
table = pq.read_table(path, page_checksum_verification=True)
result = [pq.read_metadata(path).row_group(0).column(0).compression, table.to_pylist()]`;
    expect(await pyarrow(script, saved(inZstd(fullLines(messages, rows))))).toEqual(['ZSTD', rows]);
  });

  test.each([
    ['plain', 'GZIP', 700, messages],
    ['plain', 'UNCOMPRESSED', 9, orders],
    ['iceberg', 'UNCOMPRESSED', 9, messages],
    ['iceberg', 'GZIP', 700, orders],
  ])('%s, %s: every value of every column, with page checksums checked', async (kind, compression, period, schema) => {
    const rows = fullRows(schema, 700, period);
    const { body } = await encode(formatOf(kind, { schema, compression }), fullLines(schema, rows));
    const script = `
table = pq.read_table(path, page_checksum_verification=True)
table.validate(full=True)
result = table.to_pylist()`;
    expect(await pyarrow(script, saved(body))).toEqual(rows);
  });

  test.each(['plain', 'iceberg'])('%s: with both page indexes on every column of every row group', async (kind) => {
    const flavour = kind === 'plain' ? { kind } : { kind, fieldIds: fieldIdsOf(messages) };
    const format = parquetFormat({ schema: messages, compression: 'GZIP', flavour, rowGroupBytes: 20_000 });
    const { body } = await encode(format, fullLines(messages, fullRows(messages, 100)));
    const script = `
groups = [pq.read_metadata(path).row_group(index) for index in range(pq.read_metadata(path).num_row_groups)]
result = [all(g.column(i).has_column_index and g.column(i).has_offset_index for i in range(56)) for g in groups]`;
    const indexed = await pyarrow(script, saved(body));
    expect(indexed.length).toBeGreaterThan(3);
    expect(indexed).not.toContain(false);
  });

  test('with their field ids and types', async () => {
    const { body } = await encode(formatOf('iceberg'), linesOf([{}]));
    const script = `
schema = pq.read_schema(path)
element = schema.field('Attributes').type.value_field
result = {
    'ids': [int(field.metadata[b'PARQUET:field_id']) for field in [*schema, element, *element.type]],
    'types': [str(schema.field(name).type) for name in ['Timestamp', 'Quantity']],
}`;
    expect(await pyarrow(script, saved(body))).toEqual({
      ids: [...fieldIdsOf(messages).values()].map(({ id }) => id),
      types: ['timestamp[us, tz=UTC]', 'decimal128(38, 12)'],
    });
  });

  test("with the statistics that pyarrow's own writer finds for the same rows", async () => {
    const extremes = linesOf([
      { Symbol: '\uffff', LimitPrice: '127e-12', StopPrice: '-128e-12', Quantity: LARGEST },
      { Symbol: '😀'.repeat(70), LimitPrice: '128e-12', StopPrice: '-129e-12', Quantity: `-${LARGEST}` },
      { ExpireTime: '1969-12-31 23:59:59.999', Attributes: [{ Key: -1, Value: '' }] },
    ]);
    const script = `
def statistics(file):
    group = pq.read_metadata(file).row_group(0)
    return [group.column(index).statistics.to_dict() for index in range(group.num_columns)]
pq.write_table(pq.read_table(path), path + '.copy')
result = [statistics(path), statistics(path + '.copy')]`;
    for (const lines of [extremes, fullLines(messages, fullRows(messages, 300, 40))]) {
      const [ours, theirs] = await pyarrow(script, saved((await encode(formatOf('iceberg'), lines)).body));
      expect(ours).toHaveLength(56);
      // pyarrow counts an absent list as a null `Value`, but not as a null `Key`.
      const { min, max } = theirs.at(-2);
      expect(ours).toMatchObject(theirs.with(-2, { min, max }));
    }
  });
});

describe("we read pyarrow's rewrite of a file", () => {
  const DELTAS = {
    Sequence: 'DELTA_BINARY_PACKED',
    Timestamp: 'DELTA_BINARY_PACKED',
    Flags: 'BYTE_STREAM_SPLIT',
    OrderId: 'DELTA_BYTE_ARRAY',
    Symbol: 'DELTA_LENGTH_BYTE_ARRAY',
    Quantity: 'DELTA_BYTE_ARRAY',
    OrderUnknown: 'RLE',
    'Attributes.list.element.Value': 'DELTA_BYTE_ARRAY',
  };
  const SMALL_PAGES = { data_page_size: 64, write_batch_size: 7, row_group_size: 150 };

  test.each([
    ['small pages and row groups', { ...SMALL_PAGES, compression: 'snappy', write_page_checksum: true }],
    ['version 2 pages', { ...SMALL_PAGES, compression: 'zstd', data_page_version: '2.0', write_page_checksum: true }],
    [
      'delta encodings',
      { compression: 'gzip', data_page_version: '2.0', use_dictionary: false, column_encoding: DELTAS },
    ],
    ['a dictionary that overflows', { ...SMALL_PAGES, dictionary_pagesize_limit: 200 }],
    ['INT96 times and lists of "item"', { use_deprecated_int96_timestamps: true, use_compliant_nested_type: false }],
    ['millisecond times', { coerce_timestamps: 'ms' }],
  ])('with %s', async (_, options) => {
    const format = formatOf('iceberg');
    const lines = fullLines(messages, fullRows(messages, 400, 90));
    const path = saved((await encode(format, lines)).body);
    const copy = await pyarrow(
      `result = path + '.copy'\npq.write_table(pq.read_table(path), result, **given)`,
      path,
      options,
    );
    expect((await decode(format, readFileSync(copy))).toString()).toBe(lines.toString());
  });
});

describe("Trino's Hive connector, on which Athena is built", () => {
  const format = formatOf('plain');
  const EXTREMES = [
    { Symbol: '\uffff', LimitPrice: '0.000000000127' },
    { Symbol: '😀'.repeat(70), LimitPrice: '-0.000000000129' },
    { Symbol: '\u{10ffff}'.repeat(300), LimitPrice: LARGEST },
    { Symbol: 'z', LimitPrice: `-${LARGEST}` },
  ];
  const files = [fullRows(messages, 700), fullRows(messages, 700, 9)].map((rows) => fullLines(messages, rows));
  files.push(linesOf(EXTREMES.slice(0, 2)), linesOf(EXTREMES.slice(2)));
  let trino: Awaited<ReturnType<typeof startTrino>>;
  let theirs: string;
  const query = (sql) => trino.query(sql, { catalog: 'hive', schema: 'ember' });
  const columns = messages.columns.map(({ name, type }) => `"${name}" ${trinoType(type, 'parquet')}`);
  const createTable = (name, folder) =>
    query(`CREATE TABLE ${name} (${columns}) WITH (format = 'PARQUET', external_location = 'file://${folder}')`);

  beforeAll(async () => {
    const ours = tempFolder();
    for (const [index, lines] of files.entries()) {
      // A table whose compression was changed has both kinds.
      writeFileSync(join(ours, `${index}.parquet`), index % 2 ? (await encode(format, lines)).body : inZstd(lines));
    }
    theirs = tempFolder();
    const hive = {
      'connector.name': 'hive',
      'hive.metastore': 'file',
      'hive.metastore.catalog.dir': `file://${theirs}`,
      'hive.security': 'allow-all',
    };
    trino = await startTrino({ catalogs: { hive } });
    await query('CREATE SCHEMA ember');
    await createTable('ours', ours);
    await createTable('paged', dirname(saved((await encode(format, pagedLines())).body)));
  });

  afterAll(() => trino?.stop());

  test('finds extreme values with an equality filter', async () => {
    for (const { Symbol: symbol, LimitPrice: price } of EXTREMES) {
      const filter = `Symbol = '${symbol}' AND LimitPrice = DECIMAL '${price}'`;
      expect(await query(`SELECT count(*) FROM ours WHERE ${filter}`)).toEqual([['1']]);
    }
  });

  test.each([
    ['Sequence = 40501', 40_501, 1000],
    ["OrderId = 'order-20007'", 20_008, 20_000],
    ["Reason IS NOT NULL AND LimitPrice = DECIMAL '-1525.5'", 40_501, 1000],
    ["Reason IS NULL AND Symbol = 'a' AND Sequence = 39997", 39_997, 20_000],
  ])('skips the pages that cannot hold %s, and keeps the columns of a row together', async (filter, sequence, read) => {
    const sql = `SELECT Sequence, OrderId, element_at(Attributes, 1).Value FROM paged WHERE ${filter}`;
    const { rows, stats } = await trino.execute(sql, { catalog: 'hive', schema: 'ember' });
    const row = sequence - 1;
    expect(rows).toEqual([[`${sequence}`, `order-${row}`, row % 9 === 0 && row % 5 > 0 ? `of ${row}` : null]]);
    expect(Number(stats.processedRows)).toBe(read);
  });

  test('skips within a compacted file, whose row groups are bounded', async () => {
    const site = await MemorySite.of({ formats: ['parquet'], tables: ['messages'], maxBatchSize: 6000 });
    await site.load(linesFrom(1, 18_000, { Reason: 'long '.repeat(800) }));
    const store = site.stores['messages-parquet'];
    const before = store.keys().length;
    await compact(site);
    expect([before, store.keys().length]).toEqual([3, 1]);

    const path = saved((await store.get(store.keys()[0])).body);
    const groups = await duckdb('SELECT row_group_num_rows AS n FROM parquet_metadata($1) WHERE column_id = 0', [path]);
    const sizes = groups.map(({ n }) => Number(n));
    expect(Math.max(...sizes) * 4000).toBeLessThan(32 * 2 ** 20);
    await createTable('compacted', dirname(path));
    const sql = 'SELECT OrderId FROM compacted WHERE Sequence = 17999';
    const { rows, stats } = await trino.execute(sql, { catalog: 'hive', schema: 'ember' });
    expect([rows, Number(stats.processedRows)]).toEqual([[['order-17999']], sizes.at(-1)]);
  });

  test('copies every value of every column into a file that we read back unchanged', async () => {
    await query("CREATE TABLE copy WITH (format = 'PARQUET') AS SELECT * FROM ours");
    const copied = [];
    const folder = join(theirs, 'ember/copy');
    for (const name of readdirSync(folder).filter((each) => !each.startsWith('.'))) {
      copied.push(...fromLines(await decode(format, readFileSync(join(folder, name)))));
    }
    expect(copied.sort()).toEqual(files.flatMap(fromLines).sort());
  });
});
