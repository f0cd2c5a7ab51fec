import { TABLE_NAMES } from '../../../lib/core/model/columns.js';
import { systemClock } from '../../../lib/core/runtime/clock.js';
import { silentLog } from '../../../lib/core/runtime/log.js';
import { defaultLoader, FORMAT_NAMES, type LoaderSettings } from '../../../lib/core/settings.js';
import { keepHouse } from '../../../lib/pipeline/housekeeper/housekeeping.js';
import { loaderGroups } from '../../../lib/stacks/loader-groups.js';
import { S3_DELAY_MS, WAREHOUSE, withCloud } from '../cloud.js';
import { count, median, type Report } from '../report.js';
import { byTurns, spread, typical } from '../rounds.js';
import { MESSAGES, nextTerm, type StagedSample, stagedSample } from '../sample.js';
import { assertStored, register, stage } from '../warehouses.js';

/** The peak that Ember's manual gives for its own warehouse, in messages a second. */
const EMBER_PEAK = 45_000;
const TARGET_RATE = 2.3 * EMBER_PEAK;
/** The stack's default for a loader. */
const LAMBDA_MEGABYTES = (3008 * 2 ** 20) / 1e6;

/** One bundle works off the whole sample in an invocation from a cold start, and then another term of the same size. */
function coldThenWarm(loaders: readonly LoaderSettings[]) {
  return withCloud(async (cloud) => {
    const [first, second] = [await stagedSample(), await nextTerm()];
    for (const settings of loaders) await register(WAREHOUSE, settings);
    await stage(cloud.state, first.frames);
    cloud.s3DelayMs = S3_DELAY_MS;
    const rateOf = async ({ rows }: StagedSample, work: () => Promise<unknown>) => {
      const startMs = performance.now();
      await work();
      return rows.messages / ((performance.now() - startMs) / 1000);
    };
    const loader = cloud.startLoader(...loaders);
    const cold = await rateOf(first, () => loader.invoke());
    // As the housekeeper would.
    await keepHouse({ state: cloud.state, clock: systemClock, log: silentLog });
    await stage(cloud.state, second.frames);
    const warm = await rateOf(second, () => loader.invoke());
    const usage = await loader.stop();
    cloud.s3DelayMs = 0;
    for (const settings of loaders)
      await assertStored(WAREHOUSE, settings, first.rows[settings.table] + second.rows[settings.table]);
    return { ...usage, cold, warm };
  });
}

export async function handlers(report: Report): Promise<void> {
  const loaders = FORMAT_NAMES.flatMap((format) => TABLE_NAMES.map((table) => defaultLoader(table, format)));
  const ordersAlone = FORMAT_NAMES.map((format) => [`${format}-orders`, [defaultLoader('orders', format)]] as const);
  const groups = [...loaderGroups(loaders, 4), ...ordersAlone];
  const results = await byTurns(
    ...groups.map(
      ([, group]) =>
        () =>
          coldThenWarm(group),
    ),
  );
  for (const [index, [id]] of groups.entries()) {
    const runs = results[index];
    const usage = typical(runs);
    report.process(`The ${id} handler, both terms`, usage, 2 * MESSAGES);
    const [cold, warm] = [runs.map((run) => run.cold), runs.map((run) => run.warm)];
    report.target(
      `The ${id} handler, warm`,
      `${count(TARGET_RATE)} messages/s on one core, within ${count(LAMBDA_MEGABYTES)} MB`,
      `${spread(warm, count)}; cold, ${count(median(cold))}`,
      median(warm) >= TARGET_RATE && usage.peakMegabytes < LAMBDA_MEGABYTES,
    );
  }
}
