import { Command, InvalidArgumentError } from 'commander';
import {
  type Compression,
  defaultLoader,
  FORMAT_NAMES,
  type FormatName,
  type LoaderSettings,
} from '../config/settings.js';
import { storageClassProblem } from '../config/storage-class.js';
import { UsageError } from '../errors.js';
import type { LocalOptions, LocalSummary } from '../local/run-locally.js';
import { TABLE_NAMES, type TableName } from '../model/columns.js';
import { FILTER_NAMES, type Filter } from '../model/message-types.js';
import type { Warehouse } from '../warehouse/warehouse.js';
import { countBetween, durationMs, oneOf, someOf } from './arguments.js';
import { addInputOptions, feedJournal, type InputOptions } from './input.js';
import { addTargetOptions, openTarget, type TargetOptions } from './target.js';
import { plural, say } from './terminal.js';

export interface LoaderOptions {
  readonly format?: FormatName[];
  readonly table?: TableName[];
  readonly filter?: Filter;
  readonly commitPeriod?: number;
  readonly minBatchSize?: number;
  readonly maxBatchSize?: number;
  readonly storageClass?: string;
  readonly compression?: Compression;
  readonly start?: LoaderSettings['start'];
}

function parseStorageClass(text: string): string {
  const problem = storageClassProblem(text.toUpperCase());
  if (problem) throw new InvalidArgumentError(`It ${problem}.`);
  return text.toUpperCase();
}

function withFlags(loader: LoaderSettings, options: LoaderOptions): LoaderSettings {
  const settings: LoaderSettings = {
    ...loader,
    filter: loader.table === 'messages' ? (options.filter ?? loader.filter) : undefined,
    commitPeriodMs: options.commitPeriod ?? loader.commitPeriodMs,
    minBatchSize: options.minBatchSize ?? loader.minBatchSize,
    maxBatchSize: options.maxBatchSize ?? loader.maxBatchSize,
    storageClass: options.storageClass ?? loader.storageClass,
    compression: options.compression ?? loader.compression,
    start: options.start ?? loader.start,
  };
  const { format, minBatchSize, maxBatchSize } = settings;
  if (format === 'iceberg' && maxBatchSize === 0) throw new UsageError('--max-batch-size must be above 0 for Iceberg.');
  if (maxBatchSize > 0 && minBatchSize > maxBatchSize) {
    throw new UsageError(
      `${loader.id}: the least batch size, ${minBatchSize}, is above the greatest, ${maxBatchSize}.`,
      {
        remedy: 'Lower --min-batch-size or raise --max-batch-size.',
      },
    );
  }
  return settings;
}

/** The loaders of the configuration or the stack, or else the default ones, as the flags choose and change them. */
export function chooseLoaders({ declaredLoaders }: Warehouse, options: LoaderOptions): LoaderSettings[] {
  const { format: formats, table: tables = TABLE_NAMES } = options;
  const offered =
    declaredLoaders ?? (formats ?? ['json']).flatMap((format) => tables.map((table) => defaultLoader(table, format)));
  const chosen = offered.filter(({ format, table }) => (formats?.includes(format) ?? true) && tables.includes(table));
  if (chosen.length > 0) return chosen.map((loader) => withFlags(loader, options));
  throw new UsageError('No loader has that format and table.', {
    remedy: `There are: ${offered.map(({ id }) => id).join(', ')}.`,
  });
}

function describeLoaders({ loaders }: LocalSummary): string[] {
  const width = Math.max(...loaders.map(({ id }) => id.length));
  return loaders.map(({ id, rows, commits, rounded, clamped }) => {
    const changed =
      rounded + clamped > 0 ? ` (${plural(rounded, 'value')} rounded, ${plural(clamped, 'value')} clamped)` : '';
    return `  ${id.padEnd(width)}  ${plural(rows, 'row')} in ${plural(commits, 'commit')}${changed}`;
  });
}

async function run(sources: string[], options: InputOptions & TargetOptions & LoaderOptions): Promise<void> {
  const warehouse = await openTarget(options);
  const chosen = chooseLoaders(warehouse, options);
  const { runLocally } = await import('../local/run-locally.js');
  const loaders: LocalOptions['loaders'][number][] = [];
  try {
    for (const settings of chosen) loaders.push({ settings, table: await warehouse.openTable(settings) });
    await feedJournal(
      { sources, options, warehouse },
      async (input) => {
        await warehouse.claimState();
        return runLocally({ ...input, state: warehouse.state, loaders });
      },
      describeLoaders,
    );
  } finally {
    for (const { table } of loaders) await table.close();
  }
  const idle = (await warehouse.loaders()).map(({ id }) => id).filter((id) => !chosen.some((each) => each.id === id));
  if (idle.length > 0) {
    say(
      `Not run this time: ${idle.join(', ')}. Their records wait in staging until they run, or \`loaders remove\` ends them.`,
    );
  }
}

export function runCommand(): Command {
  const command = new Command('run').description('load a journal into a warehouse: the whole pipeline in one process');
  return addInputOptions(addTargetOptions(command))
    .option(
      '--format <formats>',
      `any of ${FORMAT_NAMES.join(', ')}, with commas (default: json)`,
      someOf(FORMAT_NAMES),
    )
    .option('--table <tables>', 'messages, orders or both (default: both)', someOf(TABLE_NAMES))
    .option('--filter <filter>', 'keep only EVENTS or TRADES in messages', oneOf(FILTER_NAMES))
    .option('--commit-period <time>', 'commit a batch at this age (default: 5s; Iceberg 10m)', durationMs)
    .option('--min-batch-size <n>', 'hold a smaller batch back, except at the end (default: 0)', countBetween(0))
    .option(
      '--max-batch-size <n>',
      'commit at once at so many rows (default: 0, no limit; Iceberg 64K)',
      countBetween(0),
    )
    .option('--storage-class <class>', 'for objects in S3, such as INTELLIGENT_TIERING', parseStorageClass)
    .option(
      '--compression <kind>',
      'of Parquet and Iceberg: GZIP (default) or UNCOMPRESSED',
      oneOf(['GZIP', 'UNCOMPRESSED']),
    )
    .option(
      '--start <point>',
      'a new loader begins at the "beginning" (default), or "now"',
      oneOf(['beginning', 'now']),
    )
    .addHelpText(
      'after',
      `
Examples:
  ember-warehouse run journal.jsonl.gz --warehouse ./warehouse
  ember-warehouse run /var/ember/export --warehouse s3://history/ember --format json,iceberg --follow
  ember-warehouse run journal.jsonl --config ember.conf --unit s3`,
    )
    .action(run);
}
