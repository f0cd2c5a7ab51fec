import { strict as assert } from 'node:assert';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gunzipSync, gzip } from 'node:zlib';
import pMap from 'p-map';
import { defaultLoader, type FormatName } from '../../../lib/config/settings.js';
import { MESSAGE_COLUMNS, TABLE_NAMES } from '../../../lib/model/columns.js';
import { tempFolder } from '../../support/files.js';
import { CLI, measure, type Usage } from '../processes.js';
import { percent, type Report, times } from '../report.js';
import { MESSAGES, type Sample, sample, sampleFrames, shared, writeSample } from '../sample.js';
import { assertStored, filesOf, register, stage } from '../warehouses.js';

const DUCKDB_TYPES = {
  long: 'BIGINT',
  int: 'INTEGER',
  string: 'VARCHAR',
  decimal: 'DECIMAL(38,12)',
  timestamp: 'TIMESTAMP',
  boolean: 'BOOLEAN',
  attributes: 'STRUCT("Key" INTEGER, "Value" VARCHAR)[]',
};

/** DuckDB copies the messages alone. It is told the columns, so that it spends nothing on guessing them. */
async function duckdb(report: Report, format: 'json' | 'parquet'): Promise<Usage> {
  const columns = MESSAGE_COLUMNS.map(({ name, type }) => `"${name}": '${DUCKDB_TYPES[type]}'`).join(', ');
  const source = `read_json('${(await sample()).file}', format = 'newline_delimited', columns = {${columns}})`;
  const sql = `COPY (FROM ${source}) TO '${join(tempFolder(), 'messages')}' (FORMAT ${format}, COMPRESSION gzip)`;
  const usage = await measure('test/bench/programs/duckdb.mjs', [sql]);
  assert.equal(Number(usage.stdout), MESSAGES);
  report.process(`DuckDB, messages to ${format}`, usage, MESSAGES);
  return usage;
}

async function run(report: Report, format: FormatName, { file, rows }: Sample) {
  const location = tempFolder();
  const usage = await measure(CLI, ['run', file, '--warehouse', location, '--format', format]);
  let storedBytes = 0;
  for (const table of TABLE_NAMES)
    storedBytes += await assertStored(location, defaultLoader(table, format), rows[table]);
  report.process(`\`run --format ${format}\`${rows.messages > MESSAGES ? ', ten times' : ''}`, usage, rows.messages);
  return { ...usage, location, storedBytes };
}

const runs = new Map<FormatName, ReturnType<typeof run>>();

async function runSample(report: Report, format: FormatName) {
  if (!runs.has(format)) runs.set(format, run(report, format, await sample()));
  return runs.get(format);
}

function judgeRate(report: Report, what: string, ours: Usage, baseline: Usage, least: number): void {
  const ratio = baseline.cpuSeconds / ours.cpuSeconds;
  report.target(what, `at least ${least}× DuckDB's rate a CPU-second`, times(ratio), ratio >= least);
}

function judgeOverlap(report: Report, format: FormatName, { wallSeconds, cpuSeconds }: Usage): void {
  const share = wallSeconds / cpuSeconds;
  report.target(
    `\`run --format ${format}\` on two cores`,
    'wall time at most 65% of CPU',
    percent(share),
    share <= 0.65,
  );
}

async function sizeWithGzip6(location: string): Promise<number> {
  const recompress = async (body) => (await promisify(gzip)(gunzipSync(body), { level: 6 })).length;
  let bytes = 0;
  for (const table of TABLE_NAMES) {
    const sizes = await pMap(filesOf(location, defaultLoader(table, 'json')), recompress, { concurrency: 2 });
    for (const size of sizes) bytes += size;
  }
  return bytes;
}

export async function json(report: Report): Promise<void> {
  const ours = await runSample(report, 'json');
  judgeRate(report, '`run --format json`, both tables', ours, await duckdb(report, 'json'), 1.5);
  const size = ours.storedBytes / (await sizeWithGzip6(ours.location));
  report.target('Its objects', 'at most 110% of gzip 6', percent(size), size <= 1.1);
  judgeOverlap(report, 'json', ours);
}

export async function iceberg(report: Report): Promise<void> {
  const ours = await runSample(report, 'iceberg');
  const baseline = await duckdb(report, 'parquet');
  judgeRate(report, '`run --format iceberg`, both tables', ours, baseline, 0.75);
  judgeOverlap(report, 'iceberg', ours);

  const location = tempFolder();
  const settings = defaultLoader('messages', 'iceberg');
  await stage((await register(location, settings)).state, await sampleFrames());
  const alone = await measure('test/bench/programs/loader-pass.mjs', [location, 'messages', 'iceberg']);
  await assertStored(location, settings, MESSAGES);
  report.process('The Iceberg messages loader', alone, MESSAGES);
  judgeRate(report, 'The Iceberg messages loader alone', alone, baseline, 1.25);
}

const longSample = shared(() => writeSample(10 * MESSAGES));

export async function scale(report: Report, format: FormatName): Promise<void> {
  const once = await runSample(report, format);
  const tenfold = await run(report, format, await longSample());
  const what = `Ten times the journal, ${format}`;
  const [wall, cpu, memory] = ['wallSeconds', 'cpuSeconds', 'peakMegabytes'].map((key) => tenfold[key] / once[key]);
  report.target(what, 'time at most 11×', `${times(wall)} wall, ${times(cpu)} CPU`, Math.max(wall, cpu) <= 11);
  report.target(what, 'peak memory at most 120%', percent(memory), memory <= 1.2);
}
