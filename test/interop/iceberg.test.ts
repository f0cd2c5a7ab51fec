import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { sampleJournal } from '../../lib/app/sample/sample-journal.js';
import { openStore } from '../../lib/app/warehouse/open-store.js';
import { TABLES } from '../../lib/core/model/columns.js';
import { referenceOrders } from '../orders/reference-model.js';
import { cli } from '../support/cli.js';
import { tempFolder } from '../support/files.js';
import { fromLines, messageLine, toLines } from '../support/messages.js';
import { linesOf, scene } from '../tables/iceberg/support.js';
import { expectedRows, pyiceberg, pyicebergOnGlue, pyicebergOnPostgres } from './iceberg-readers.js';
import { startMinio } from './servers/minio.js';
import { startMoto } from './servers/moto.js';
import { startPostgres } from './servers/postgres.js';
import { serverBinary } from './servers/process.js';
import { icebergOnGlue, icebergOnJdbc, startTrino } from './servers/trino.js';

// The term and the day of the manual's example query.
const TERM = 1672826718396;
const DAY = '2026-09-01';
const LARGEST = '99999999999999999999999999.999999999999';

/** Each lies alone in its file, so that it is that file's lower and upper bound. */
const EXTREMES = [
  ['a symbol of more than sixteen characters', '0.000000000127'],
  ['😀'.repeat(20), '0.000000000128'],
  [`${'a'.repeat(15)}\ud7ffz`, '-0.000000000128'],
  [`${'a'.repeat(15)}\u{10ffff}z`, '-0.000000000129'],
  ['\u{10ffff}'.repeat(17), LARGEST],
  ['', `-${LARGEST}`],
];

const FILLERS = { string: 'é"\n', decimal: '99999999.99999999', int: -7, timestamp: '1969-12-31 23:59:59.123456789' };
const everyColumn = Object.fromEntries(TABLES.messages.columns.map(({ name, type }) => [name, FILLERS[type]]));
const sample = fromLines(
  Buffer.concat([...sampleJournal({ seed: 4, messages: 900, terms: 2, term: TERM, startMs: Date.UTC(2026, 7, 31) })]),
);
const journal = [
  ...sample,
  ...EXTREMES.map(([symbol, price], index) =>
    messageLine({
      ...everyColumn,
      ...{ Term: 2 * TERM, Sequence: index + 1, Timestamp: `2026-10-0${index + 1} 09:30:00.000001` },
      ...{ Type: 'OrderStatusRequest', Symbol: symbol, LimitPrice: price, OrderUnknown: index % 2 === 0 },
      Attributes: [
        { Key: -1, Value: null },
        { Key: 6000, Value: '😀' },
      ].slice(0, index),
    }),
  ),
];
const messagesOf = (lines) => expectedRows(TABLES.messages, lines);
const ordersOf = (lines) => expectedRows(TABLES.orders, referenceOrders(lines).rows);

let moto;
let minio;
let postgres;
let trino;
const places = {};

async function run(lines, target, node = process.execPath) {
  const file = join(tempFolder(), 'journal.json');
  writeFileSync(file, toLines(lines));
  const { status, stderr } = await cli(['run', file, ...target], { env: moto.env, node });
  expect(status, stderr).toBe(0);
}

/** An `ember.conf` as in Ember's manual. */
function configured(settings) {
  const block = `{\n${Object.entries(settings)
    .map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`)
    .join('')}}`;
  const file = join(tempFolder(), 'ember.conf');
  writeFileSync(
    file,
    `warehouse.iceberg {\nlive = false\nmessages.loader.settings ${block}\norders.loader.settings ${block}\n}`,
  );
  return ['--config', file, '--unit', 'iceberg'];
}

const onGlue = (warehouse, more = {}) =>
  configured({ warehouse, region: 'us-east-1', catalogImpl: 'org.apache.iceberg.aws.glue.GlueCatalog', ...more });

const onPostgres = (warehouse, more = {}) =>
  configured({
    ...{
      warehouse,
      region: 'us-east-1',
      uri: postgres.jdbcUrl,
      jdbcUser: postgres.user,
      jdbcPassword: postgres.password,
    },
    ...{ s3Endpoint: minio.url, s3PathStyleAccess: true },
    ...{ accessKey: minio.access.accessKey, secretKey: minio.access.secretKey, ...more },
  });

const messagesIn = (schema) => trino.query(`SELECT * FROM ${schema}.messages ORDER BY Term, Sequence`);
const ordersIn = (schema) => trino.query(`SELECT * FROM ${schema}.orders ORDER BY Term, CloseSequence`);

beforeAll(async () => {
  [moto, minio, postgres] = await Promise.all([startMoto(), startMinio(), startPostgres()]);
  const [onMoto, onMinio, folder] = [await moto.createBucket(), await minio.createBucket(), tempFolder()];
  places.glue = { given: pyicebergOnGlue(moto), store: await openStore(onMoto, moto.access) };
  places.jdbc = { given: pyicebergOnPostgres(postgres, minio), store: await openStore(onMinio, minio.access) };
  places.folder = { given: { folder: join(folder, 'iceberg') } };
  const catalogs = {
    glue: icebergOnGlue({ glue: moto }),
    jdbc: icebergOnJdbc({ postgres, s3: minio, warehouse: onMinio }),
  };
  await Promise.all([
    startTrino({ catalogs }).then((started) => {
      trino = started;
    }),
    run(journal, onGlue(`${onMoto}/iceberg`, { compression: 'ZSTD' }), serverBinary('node24', 'node')),
    // Each term's one commit then has many batches.
    run(journal, onPostgres(`${onMinio}/iceberg`, { maxBatchSize: 8, compression: 'UNCOMPRESSED' })),
    run(journal, ['--warehouse', folder, '--format', 'iceberg']),
  ]);
});
afterAll(() => Promise.all([trino, moto, minio, postgres].map((server) => server?.stop())));

/** PyIceberg 0.11 rebuilds a list of structs without its nulls. Trino shows that they are in the files. */
const withEmptyList = (row) => row.with(-1, row.at(-1) ?? []);

it.each(['glue', 'jdbc', 'folder'])('PyIceberg reads every column, prunes, and finds extremes: %s', async (name) => {
  const script = `
table = open_table('ember.messages')
one_day = "Term = ${TERM} and Timestamp >= '${DAY}T00:00:00+00:00' and Timestamp < '2026-09-02T00:00:00+00:00'"
def found(column, value): return table.scan(EqualTo(column, value)).to_arrow()['Sequence'].to_pylist()
result = {
    'messages': rows('ember.messages', 'Term', 'Sequence'),
    'orders': rows('ember.orders', 'Term', 'CloseSequence'),
    'planned': sorted({task.file.file_path.split('/data/')[1].rsplit('/', 1)[0] for task in table.scan(one_day).plan_files()}),
    'found': [found('Symbol', symbol) + found('LimitPrice', decimal.Decimal(price)) for symbol, price in given['extremes']],
}`;
  expect(await pyiceberg({ ...places[name].given, extremes: EXTREMES }, script)).toEqual({
    messages: messagesOf(journal).map(withEmptyList),
    orders: ordersOf(journal).map(withEmptyList),
    planned: [`Term=${TERM}/Timestamp_day=${DAY}`],
    found: EXTREMES.map((_, index) => [index + 1, index + 1]),
  });
});

describe.each(['glue', 'jdbc'])('Trino on %s', (catalog) => {
  it('reads every column of both tables', async () => {
    expect(await messagesIn(`${catalog}.ember`)).toEqual(messagesOf(journal));
    expect(await ordersIn(`${catalog}.ember`)).toEqual(ordersOf(journal));
  });

  it("runs the manual's query without opening a file of another term or day", async () => {
    const { store } = places[catalog];
    const hidden = new Map();
    for await (const { key } of store.list('iceberg/')) {
      const isOther = /\/messages\/data\//.test(key) && !key.includes(`Term=${TERM}/Timestamp_day=${DAY}`);
      if (isOther) hidden.set(key, (await store.get(key)).body);
    }
    await store.delete([...hidden.keys()]);
    try {
      const rows = await trino.query(
        `SELECT Timestamp, OrderId, Symbol, Side, TradePrice, TradeQuantity FROM ember.messages
         WHERE Term = ${TERM} AND Timestamp >= TIMESTAMP '${DAY} 00:00:00 UTC'
           AND Timestamp < TIMESTAMP '2026-09-02 00:00:00 UTC' AND Type = 'OrderTradeReportEvent'
         ORDER BY Sequence`,
        { catalog },
      );
      const names = ['Timestamp', 'OrderId', 'Symbol', 'Side', 'TradePrice', 'TradeQuantity'];
      const columns = names.map((name) => TABLES.messages.columns.find((column) => column.name === name));
      const wanted = new RegExp(`^{"Term":${TERM},"Type":"OrderTradeReportEvent","Sequence":\\d+,"Timestamp":"${DAY}`);
      expect(rows.length).toBeGreaterThan(0);
      expect(rows).toEqual(
        expectedRows(
          { columns },
          journal.filter((line) => wanted.test(line)),
        ),
      );
      await expect(messagesIn(`${catalog}.ember`)).rejects.toThrow(/\.parquet/);
    } finally {
      for (const [key, body] of hidden) await store.put(key, body);
    }
  });
});

it('the ZSTD table tells other writers of its codec', async () => {
  const sql = `SELECT value FROM glue.ember."messages$properties" WHERE key = 'write.parquet.compression-codec'`;
  expect(await trino.query(sql)).toEqual([['zstd']]);
});

it('Trino reads snapshots that hold several batches', async () => {
  const [counts] = await trino.query(
    `SELECT (SELECT count(*) FROM jdbc.ember."messages$history"), sum(added_data_files_count + existing_data_files_count) >= 100,
            sum(added_rows_count + existing_rows_count) FROM jdbc.ember."messages$manifests"`,
  );
  expect(counts).toEqual(['3', true, String(journal.length)]);
});

it('Trino finds long strings and extreme decimals by equality, in spite of the bounds', async () => {
  const filters = EXTREMES.flatMap(([symbol, price]) => [`Symbol = '${symbol}'`, `LimitPrice = DECIMAL '${price}'`]);
  const scans = filters.map((filter, index) => `SELECT ${index}, Sequence FROM glue.ember.messages WHERE ${filter}`);
  expect(await trino.query(`${scans.join(' UNION ALL ')} ORDER BY 1`)).toEqual(
    filters.map((_, index) => [String(index), String((index >> 1) + 1)]),
  );
});

describe.each(['glue', 'jdbc'])('tables that Trino created and maintains, on %s', (catalog) => {
  const schema = `${catalog}.theirs`;
  const TYPES = {
    ...{ long: 'bigint', int: 'integer', decimal: 'decimal(38,12)', string: 'varchar', boolean: 'boolean' },
    ...{ timestamp: 'timestamp(6) with time zone', attributes: 'array(row(key integer, value varchar))' },
  };
  const upTo = (count) => sample.slice(0, count);
  let target;

  async function maintain() {
    for (const table of ['messages', 'orders']) {
      await trino.query(`ALTER TABLE ${schema}.${table} EXECUTE optimize`);
      await trino.query(`ALTER TABLE ${schema}.${table} EXECUTE expire_snapshots(retention_threshold => '0s')`);
    }
  }

  /** The local query reads only folders, so this puts `messages` in the place of a folder warehouse's own. */
  async function copyToFolder() {
    const { store } = places[catalog];
    const [[dataFile]] = await trino.query(`SELECT "$path" FROM ${schema}.messages LIMIT 1`);
    const root = dataFile.slice(store.location.length + 1, dataFile.indexOf('/data/') + 1);
    const folder = tempFolder();
    await run(upTo(1), ['--warehouse', folder, '--format', 'iceberg']);
    rmSync(join(folder, 'iceberg/ember/messages'), { recursive: true });
    const copy = await openStore(join(folder, 'iceberg/ember/messages'));
    let newest;
    for await (const { key } of store.list(root)) {
      const { body } = await store.get(key);
      if (key.endsWith('.metadata.json')) newest = body;
      else await copy.put(key.slice(root.length), body);
    }
    await copy.put('metadata/v1.metadata.json', newest);
    return folder;
  }

  beforeAll(async () => {
    const warehouse = `${places[catalog].store.location}/theirs`;
    target = (catalog === 'glue' ? onGlue : onPostgres)(warehouse, { namespace: 'theirs', maxBatchSize: 100 });
    await trino.query(`CREATE SCHEMA ${schema} WITH (location = '${warehouse}')`);
    for (const { name, columns, timeColumn } of Object.values(TABLES)) {
      const time = columns[timeColumn].name.toLowerCase();
      // A column of their own comes first, so that no field id is ours.
      await trino.query(
        `CREATE TABLE ${schema}.${name} (note varchar, ${columns.map((each) => `"${each.name}" ${TYPES[each.type]}`)})
         WITH (partitioning = ARRAY['day(${time})', 'term'], sorted_by = ARRAY['${time}'])`,
      );
      await trino.query(`ALTER TABLE ${schema}.${name} DROP COLUMN note`);
    }
  });

  it('hold every row once, before and after optimize and expire_snapshots', async () => {
    await run(upTo(600), target);
    await maintain();
    for (const table of ['messages', 'orders']) {
      const snapshots = await trino.query(`SELECT operation FROM ${schema}."${table}$snapshots"`);
      expect(snapshots).toEqual([['replace']]);
    }
    await run(upTo(700), target);
    expect(await messagesIn(schema)).toEqual(messagesOf(upTo(700)));
    expect(await ordersIn(schema)).toEqual(ordersOf(upTo(700)));
  });

  it('get the range that a rollback removed again, once', async () => {
    const [[id]] = await trino.query(
      `SELECT snapshot_id FROM ${schema}."messages$snapshots" WHERE operation = 'replace'`,
    );
    await trino.query(`CALL ${catalog}.system.rollback_to_snapshot('theirs', 'messages', ${id})`);
    expect(await trino.query(`SELECT count(*) FROM ${schema}.messages`)).toEqual([['600']]);
    await run(upTo(800), target);
    expect(await messagesIn(schema)).toEqual(messagesOf(upTo(800)));
  });

  it('do not get back the rows that Trino deleted, and our own readers leave them out', async () => {
    await trino.query(`DELETE FROM ${schema}.messages WHERE Sequence % 7 = 0`);
    await run(sample, target);
    const kept = sample.filter((line, index) => index >= 800 || JSON.parse(line).Sequence % 7 !== 0);
    expect(await messagesIn(schema)).toEqual(messagesOf(kept));

    const folder = await copyToFolder();
    const sequences = kept.map((line) => JSON.parse(line).Sequence);
    const query = ['query', 'SELECT Sequence FROM messages ORDER BY Term, Sequence', '--format', 'iceberg'];
    const { stdout, stderr } = await cli([...query, '--output', 'csv', '--warehouse', folder]);
    expect(stdout.trim().split(/\s+/).slice(1).map(Number), stderr).toEqual(sequences);
    const { table } = scene({ store: await openStore(join(folder, 'iceberg')) });
    expect(messagesOf(await linesOf(table)).sort()).toEqual(messagesOf(kept).sort());
  });
});
