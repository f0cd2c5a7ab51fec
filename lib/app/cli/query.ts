import { readFile } from 'node:fs/promises';
import { constants } from 'node:os';
import { text } from 'node:stream/consumers';
import { Command, InvalidArgumentError, Option } from 'commander';
import { UsageError } from '../../core/errors.js';
import { FORMAT_NAMES, type FormatName } from '../../core/settings.js';
import { explainFileError } from '../../core/store/file-errors.js';
import { parseCount } from '../config/units-of-measure.js';
import { addInstanceOption, type Instance, type InstanceOptions } from './instances.js';
import { addOutputFileOption, goesToTerminal, type OutputFileOptions, writeOutput } from './output-file.js';
import type { OutputStyle } from './print-result.js';
import { addPeriodOptions, type PeriodOptions, periodOf } from './selection.js';
import { onFirstSignal } from './stop-signal.js';
import { addTargetOptions, openTarget, type TargetOptions } from './target.js';
import { showProgress, terminalLog } from './terminal.js';

interface Options extends TargetOptions, InstanceOptions, PeriodOptions, OutputFileOptions {
  cacheSize?: number;
  file?: string;
  format?: FormatName;
  output: OutputStyle;
}

async function readSql(argument: string | undefined, file: string | undefined): Promise<string> {
  if ((argument === undefined) === (file === undefined)) {
    throw new UsageError('Give the SQL once: as an argument, as - for standard input, or with --file.');
  }
  if (argument === '-' || file === '-') return text(process.stdin);
  if (file === undefined) return argument!;
  return readFile(file, 'utf8').catch((error: unknown) => {
    throw new UsageError(explainFileError(error, 'read', file).message, { cause: error });
  });
}

async function query(argument: string | undefined, options: Options): Promise<void> {
  const sql = (await readSql(argument, options.file)).trim();
  if (sql.replace(/--.*|[\s;]/g, '') === '') throw new UsageError('The SQL is empty.');
  const { queryInstances, queryWarehouse } = await import('../warehouse/query-warehouse.js');
  const { resultText } = await import('./print-result.js');
  const open = async ({ name, target }: Instance) => ({ name, warehouse: await openTarget(target) });
  const target = await (options.instance ? Promise.all(options.instance.map(open)) : openTarget(options));

  // The first signal cancels the query; a second one ends the process at once.
  const cancellation = new AbortController();
  onFirstSignal((name) => {
    // As a shell reports a command that a signal ended.
    process.exitCode = 128 + constants.signals[name];
    cancellation.abort();
  });
  const { signal } = cancellation;
  const progress = showProgress('Querying');
  const onProgress = (detail: string): void => progress.update(0, undefined, detail);
  // The file is opened before the query starts, so that a wrong path costs no scan.
  async function* answer() {
    const { format, cacheSize: cacheBytes } = options;
    const asked = { format, cacheBytes, period: periodOf(options), log: terminalLog, signal, onProgress };
    const started = Array.isArray(target) ? queryInstances(target, sql, asked) : queryWarehouse(target, sql, asked);
    yield* resultText(await started.finally(progress.stop), options.output, goesToTerminal(options.outputFile));
    signal.throwIfAborted();
  }
  try {
    await writeOutput(answer(), options.outputFile);
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    progress.stop();
  }
}

function byteCount(text: string): number {
  const bytes = parseCount(text);
  if (!bytes) throw new InvalidArgumentError('Give a size, such as 500MB or 20GB.');
  return bytes;
}

/** SQL that opens with a comment would pass for an option. */
class QueryCommand extends Command {
  override parseOptions(args: string[]) {
    return super.parseOptions(args.map((argument) => (/^--[^=]*\s/.test(argument) ? ` ${argument}` : argument)));
  }
}

export function queryCommand(): Command {
  const command = new QueryCommand('query')
    .description('run SQL on the tables and views: with DuckDB on a folder or a bucket, with Athena on a stack')
    .argument('[sql]', 'the query, or - to read it from standard input')
    .option('--file <path>', 'read the query from this file')
    .addOption(
      new Option('--format <format>', 'whose tables to read (default: the first there is)').choices(FORMAT_NAMES),
    )
    .addOption(
      new Option('--output <style>', 'json is one object a line').choices(['table', 'csv', 'json']).default('table'),
    )
    .option(
      '--cache-size <bytes>',
      "the most that is kept of a bucket's objects, such as 500MB (default: 10GB)",
      byteCount,
    );
  return addInstanceOption(addTargetOptions(addPeriodOptions(addOutputFileOption(command))))
    .addHelpText(
      'after',
      `
Examples:
  ember-warehouse query "SHOW TABLES" --warehouse ./warehouse
  ember-warehouse query "SELECT * FROM daily_volume ORDER BY date" --warehouse ./warehouse --format parquet
  ember-warehouse query "SELECT * FROM trades" --warehouse s3://archive/ember --from 2026-03-02 --to 2026-03-03
  ember-warehouse query "SELECT instance, count(*) FROM orders GROUP BY 1" --instance ldn=./a --instance ny=./b
  ember-warehouse query --file report.sql --stack EmberWarehouse --output csv --output-file report.csv`,
    )
    .action(query);
}
