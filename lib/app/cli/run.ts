import { Command, InvalidArgumentError } from 'commander';
import { assertCompressor } from '../../core/loader-compression.js';
import { COMPRESSIONS } from '../../core/settings.js';
import type { LoaderTable } from '../../pipeline/loader/context.js';
import { storageClassProblem } from '../config/storage-class.js';
import type { LocalSummary } from '../local/run-locally.js';
import { countBetween, durationMs, oneOf } from './arguments.js';
import { addInputOptions, atStart, feedJournal, type InputOptions } from './input.js';
import { addLoaderChoice, chooseLoaders, type LoaderOptions } from './loader-flags.js';
import { finishEarlierCommand } from './maintenance.js';
import { addTargetOptions, openTarget, type TargetOptions } from './target.js';
import { plural, say, terminalLog } from './terminal.js';

function parseStorageClass(text: string): string {
  const problem = storageClassProblem(text.toUpperCase());
  if (problem) throw new InvalidArgumentError(`It ${problem}.`);
  return text.toUpperCase();
}

function describeLoaders({ loaders }: LocalSummary): string[] {
  const width = Math.max(...loaders.map(({ id }) => id.length));
  return loaders.map(({ id, rows, commits, rounded, clamped }) => {
    const changed =
      rounded + clamped > 0 ? ` (${plural(rounded, 'value')} rounded, ${plural(clamped, 'value')} clamped)` : '';
    return `  ${id.padEnd(width)}  ${plural(rows, 'row')} in ${plural(commits, 'commit')}${changed}`;
  });
}

interface Options extends InputOptions, TargetOptions, LoaderOptions {
  /** `data-warehouse` runs one unit, beside the processes of the other units. */
  readonly isUnitOnly?: boolean;
}

async function run(sources: string[], options: Options): Promise<void> {
  const warehouse = await atStart(options, () => openTarget(options));
  const chosen = chooseLoaders(warehouse, options);
  for (const settings of chosen) assertCompressor(settings);
  await atStart(options, () => finishEarlierCommand(warehouse));
  const { DIRECT_TIMING, runLocally } = await import('../local/run-locally.js');
  const loaders: LoaderTable[] = [];
  try {
    for (const settings of chosen) {
      loaders.push({
        settings,
        table: await atStart(options, () => warehouse.openTable(settings)),
      });
    }
    if (!options.format && !options.table && !options.isUnitOnly) {
      const { openOtherLoaders } = await import('../local/other-loaders.js');
      loaders.push(...(await atStart(options, () => openOtherLoaders(warehouse, chosen, terminalLog))));
      for (const { settings } of loaders) assertCompressor(settings);
    }
    await feedJournal(
      { sources, options, warehouse, stopWithinMs: DIRECT_TIMING.stopWithinMs },
      async (input) => {
        await atStart(input, () => warehouse.claimState());
        return runLocally({ ...input, state: warehouse.state, loaders, openTable: warehouse.openRegisteredTable });
      },
      describeLoaders,
    );
  } finally {
    for (const { table } of loaders) await table.close();
  }
  const idle = (await warehouse.loaders())
    .map(({ id }) => id)
    .filter((id) => !loaders.some(({ settings }) => settings.id === id));
  if (idle.length > 0) {
    say(
      `Not run this time: ${idle.join(', ')}. Their records wait in staging until you run them too (see --format and --table), ` +
        'or end them with `ember-warehouse loaders remove ID`.',
    );
  }
}

export function runCommand(): Command {
  const command = new Command('run').description('load a journal into a warehouse: the whole pipeline in one process');
  return addLoaderChoice(addInputOptions(addTargetOptions(command)), 'json, and all that the warehouse has')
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
      'of Parquet and Iceberg: GZIP (default), ZSTD (from Node 22.15) or UNCOMPRESSED',
      oneOf(COMPRESSIONS),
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
