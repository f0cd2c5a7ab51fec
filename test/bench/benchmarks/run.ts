import { strict as assert } from 'node:assert';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gunzipSync, gzip } from 'node:zlib';
import pMap from 'p-map';
import { EMBER_TABLES, MESSAGE_COLUMNS, TABLE_NAMES, type TableName } from '../../../lib/core/model/columns.js';
import { dateOf } from '../../../lib/core/model/time.js';
import { defaultLoader, FORMAT_NAMES, type FormatName } from '../../../lib/core/settings.js';
import { tempFolder } from '../../support/files.js';
import { messageLine, toLines } from '../../support/messages.js';
import { CLI, measure, type Usage } from '../processes.js';
import { median, percent, type Report, times } from '../report.js';
import { byTurns, speedUps, spread, typical } from '../rounds.js';
import { longSample, MESSAGES, type Sample, sample, stagedSample } from '../sample.js';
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
async function duckdbCopy(files: string, options: string, { rows }: Sample): Promise<Usage> {
  const columns = MESSAGE_COLUMNS.map(({ name, type }) => `"${name}": '${DUCKDB_TYPES[type]}'`).join(', ');
  const source = `read_json('${files}', format = 'newline_delimited', hive_partitioning = false, columns = {${columns}})`;
  const target = join(tempFolder(), 'messages');
  const usage = await measure('test/bench/programs/duckdb.mjs', [`COPY (FROM ${source}) TO '${target}' (${options})`]);
  assert.equal(Number(usage.stdout), rows.messages);
  rmSync(target);
  return usage;
}

const duckdb = (format: FormatName, journal: Sample) =>
  duckdbCopy(journal.file, `FORMAT ${format === 'json' ? 'json' : 'parquet'}, COMPRESSION gzip`, journal);

async function run(
  chosen: FormatName | readonly FormatName[],
  { file, rows }: Sample,
  tables: readonly TableName[] = EMBER_TABLES,
) {
  const location = tempFolder();
  const formats = [chosen].flat();
  const choice = ['--format', formats.join(), '--table', tables.join()];
  const usage = await measure(CLI, ['run', file, '--warehouse', location, ...choice]);
  let storedBytes = 0;
  for (const format of formats) {
    for (const table of tables) storedBytes += await assertStored(location, defaultLoader(table, format), rows[table]);
  }
  return { ...usage, location, storedBytes };
}

async function loaderAlone(): Promise<Usage> {
  const location = tempFolder();
  const settings = defaultLoader('messages', 'iceberg');
  await stage((await register(location, settings)).state, (await stagedSample()).frames);
  const usage = await measure('test/bench/programs/loader-pass.mjs', [location, 'messages', 'iceberg']);
  await assertStored(location, settings, MESSAGES);
  return usage;
}

function judgeRate(report: Report, what: string, ours: Usage[], baseline: Usage[], least: number): void {
  const ratios = speedUps(ours, baseline);
  report.target(what, `at least ${least}× DuckDB's rate a CPU-second`, spread(ratios, times), median(ratios) >= least);
}

function judgeRun(report: Report, format: FormatName, ours: Usage[], baseline: Usage[], messages = MESSAGES): void {
  const size = messages > MESSAGES ? ', ten times' : '';
  const command = `\`run --format ${format} --table messages,orders\`${size}`;
  report.process(command, typical(ours), messages);
  report.process(`DuckDB to ${format === 'json' ? 'JSON' : 'Parquet'}${size}`, typical(baseline), messages);
  judgeRate(report, command, ours, baseline, format === 'json' ? 1.8 : 1);
}

async function sizeWithGzip6(location: string): Promise<number> {
  const recompress = async (body) => (await promisify(gzip)(gunzipSync(body), { level: 6 })).length;
  let bytes = 0;
  for (const table of EMBER_TABLES) {
    const sizes = await pMap(filesOf(location, defaultLoader(table, 'json')), recompress, { concurrency: 2 });
    for (const size of sizes) bytes += size;
  }
  return bytes;
}

export async function json(report: Report): Promise<void> {
  const journal = await sample();
  const [ours, baseline] = await byTurns<Usage>(
    () => run('json', journal),
    () => duckdb('json', journal),
  );
  judgeRun(report, 'json', ours, baseline);
  const { storedBytes, location } = ours[0] as Awaited<ReturnType<typeof run>>;
  const size = storedBytes / (await sizeWithGzip6(location));
  report.target('Its objects', 'at most 110% of gzip 6', percent(size), size <= 1.1);
}

export async function iceberg(report: Report): Promise<void> {
  const journal = await sample();
  const [ours, baseline, unfolded, alone] = await byTurns<Usage>(
    () => run('iceberg', journal),
    () => duckdb('iceberg', journal),
    () => run('iceberg', journal, ['messages']),
    loaderAlone,
  );
  judgeRun(report, 'iceberg', ours, baseline);
  judgeRate(report, '`run --format iceberg --table messages`, which is what DuckDB does', unfolded, baseline, 1);
  report.process('The Iceberg messages loader', typical(alone), MESSAGES);
  judgeRate(report, 'The Iceberg messages loader alone', alone, baseline, 1.25);
}

export async function threeFormats(report: Report): Promise<void> {
  const journal = await sample();
  const [one, three] = await byTurns(
    () => run('json', journal),
    () => run(FORMAT_NAMES, journal),
  );
  const cpu = speedUps(one, three);
  report.process('`run` in three formats', typical(three), MESSAGES);
  report.target('Three formats', 'at most 1.6× the CPU of JSON alone', spread(cpu, times), median(cpu) <= 1.6);
}

export async function exportCsv(report: Report): Promise<void> {
  const journal = await sample();
  const { location } = await run('json', journal, ['messages']);
  const exportAll = async () => {
    const file = join(tempFolder(), 'messages.csv');
    const usage = await measure(CLI, ['export', 'messages', '--warehouse', location, '--output-file', file]);
    assert.equal(readFileSync(file, 'latin1').split('\n').length, 1 + MESSAGES + 1);
    rmSync(file);
    return usage;
  };
  const copyAll = () => duckdbCopy(`${location}/messages/**/*.json.gz`, 'FORMAT csv', journal);
  const [ours, baseline] = await byTurns(exportAll, copyAll);
  report.process('`export messages` as CSV', typical(ours), MESSAGES);
  report.process('DuckDB, the same objects to CSV', typical(baseline), MESSAGES);
  judgeRate(report, '`export messages` as CSV', ours, baseline, 1);
}

export async function ledger(report: Report): Promise<void> {
  const journal = await sample();
  for (const format of FORMAT_NAMES) {
    const [without, withLedger] = await byTurns(
      () => run(format, journal),
      () => run(format, journal, TABLE_NAMES),
    );
    const cpu = speedUps(without, withLedger);
    const bytes = withLedger[0].storedBytes / without[0].storedBytes;
    report.target(`The ledger, ${format}`, 'CPU of `run` at most 135%', spread(cpu, percent), median(cpu) <= 1.35);
    report.target(`The ledger, ${format}`, "the tables' bytes at most 160%", percent(bytes), bytes <= 1.6);
  }
}

export async function manyDays(report: Report): Promise<void> {
  const file = join(tempFolder(), 'journal.jsonl');
  const onDay = (day: number) =>
    messageLine({ Sequence: day, OrderId: `${day}`, Timestamp: `${dateOf(Date.UTC(2016, 0, day))} 09:30:00.000` });
  writeFileSync(file, toLines(Array.from({ length: 3_000 }, (_, index) => onDay(index + 1))));
  const { peakMegabytes } = await measure(CLI, [
    'run',
    file,
    '--warehouse',
    tempFolder(),
    '--format',
    FORMAT_NAMES.join(),
  ]);
  report.target(
    '3,000 records on 3,000 days, in every format',
    'under 400 MB',
    `${Math.round(peakMegabytes)} MB`,
    peakMegabytes < 400,
  );
}

export async function scale(report: Report, format: FormatName): Promise<void> {
  const [short, long] = [await sample(), await longSample()];
  const [once] = await byTurns(() => run(format, short));
  const tenfold = await run(format, long);
  rmSync(tenfold.location, { recursive: true });
  judgeRun(report, format, [tenfold], [await duckdb(format, long)], long.rows.messages);
  const what = `Ten times the journal, ${format}`;
  const [wall, cpu, memory] = ['wallSeconds', 'cpuSeconds', 'peakMegabytes'].map(
    (key) => tenfold[key] / median(once.map((usage) => usage[key])),
  );
  report.target(what, 'time at most 11×', `${times(wall)} wall, ${times(cpu)} CPU`, Math.max(wall, cpu) <= 11);
  report.target(what, 'peak memory at most 115%', percent(memory), memory <= 1.15);
}
