import type { Command } from 'commander';
import { UsageError } from '../../core/errors.js';
import { withLedgers } from '../../core/ledger-loaders.js';
import { withCompression } from '../../core/loader-compression.js';
import { EMBER_TABLES, TABLE_NAMES, type TableName } from '../../core/model/columns.js';
import { FILTER_NAMES, type Filter } from '../../core/model/message-types.js';
import {
  type Compression,
  defaultLoader,
  FORMAT_NAMES,
  type FormatName,
  type LoaderSettings,
} from '../../core/settings.js';
import type { Warehouse } from '../warehouse/warehouse.js';
import { oneOf, someOf } from './arguments.js';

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

/** The flags that say which tables are meant. */
export function addLoaderChoice(command: Command, defaultFormats = 'json'): Command {
  return command
    .option(
      '--format <formats>',
      `any of ${FORMAT_NAMES.join(', ')}, with commas (default: ${defaultFormats})`,
      someOf(FORMAT_NAMES),
    )
    .option('--table <tables>', `any of ${TABLE_NAMES.join(', ')}, with commas (default: all)`, someOf(TABLE_NAMES))
    .option('--filter <filter>', 'the messages table holds only EVENTS, or only TRADES', oneOf(FILTER_NAMES));
}

function withFlags(loader: LoaderSettings, options: LoaderOptions): LoaderSettings {
  const settings: LoaderSettings = {
    ...loader,
    filter: loader.table === 'orders' ? undefined : (options.filter ?? loader.filter),
    commitPeriodMs: options.commitPeriod ?? loader.commitPeriodMs,
    minBatchSize: options.minBatchSize ?? loader.minBatchSize,
    maxBatchSize: options.maxBatchSize ?? loader.maxBatchSize,
    storageClass: options.storageClass ?? loader.storageClass,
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
    declaredLoaders ??
    withLedgers((formats ?? ['json']).flatMap((format) => EMBER_TABLES.map((table) => defaultLoader(table, format))));
  const chosen = offered.filter(({ format, table }) => (formats?.includes(format) ?? true) && tables.includes(table));
  if (chosen.length > 0)
    return withCompression(chosen, options.compression).map((loader) => withFlags(loader, options));
  throw new UsageError('No loader has that format and table.', {
    remedy: `There are: ${offered.map(({ id }) => id).join(', ')}.`,
  });
}
