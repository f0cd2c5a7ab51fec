import { Command } from 'commander';
import { timeMs } from './arguments.js';
import type { MaintenanceOptions } from './maintenance.js';
import { addRemoteOption, type RemoteOptions, withRunner } from './runner.js';
import { addTargetOptions, openTarget, type TargetOptions } from './target.js';
import { formatCount, plural, say } from './terminal.js';

interface Options extends TargetOptions, MaintenanceOptions, RemoteOptions {
  readonly before?: number;
  readonly reason: string;
}

async function compactTables(options: Options): Promise<void> {
  const [{ maintain }, { compact }] = await Promise.all([
    import('./maintenance.js'),
    import('../../archive/compact/compact.js'),
  ]);
  const warehouse = await openTarget(options);
  const { revisions, obstacles } = await maintain(warehouse, options, async (site) => {
    await withRunner(warehouse, { label: 'Compacting', remote: options.remote }, (runner) =>
      compact(site, { beforeMs: options.before, runner }),
    );
    return undefined;
  });
  const total = (name: 'added' | 'removed'): number =>
    revisions.reduce((sum, { kind, objects }) => sum + (kind === 'compaction' ? objects[name] : 0), 0);
  if (total('removed') > 0) {
    const verb = options.dryRun ? 'Would merge' : 'Merged';
    say(`${verb} ${plural(total('removed'), 'object')} into ${formatCount(total('added'))}.`);
  } else if (obstacles.length === 0) {
    say('No settled partition has objects to merge.');
  }
}

export function compactCommand(): Command {
  const command = new Command('compact').description('merge the small objects of settled partitions, towards 100 MB');
  return addRemoteOption(addTargetOptions(command))
    .option(
      '--before <time>',
      'only partitions that have ended by this date or time, in UTC unless it has an offset',
      timeMs,
    )
    .option('--reason <text>', 'why, for the record of each revision', 'routine compaction')
    .option('--dry-run', 'check the rows and say what would be merged, but change nothing')
    .option('--json', 'print the revisions as JSON')
    .addHelpText(
      'after',
      `
A partition is settled an hour after its own end, however lately it was loaded. Loaders may go on
running. While a JSON or Parquet folder is being swapped, a query on it fails, and can be run again.

Examples:
  ember-warehouse compact --warehouse ./warehouse
  ember-warehouse compact --before 2026-03-01 --stack EmberWarehouse --dry-run`,
    )
    .action(compactTables);
}
