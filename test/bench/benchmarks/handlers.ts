import { defaultLoader, FORMAT_NAMES } from '../../../lib/config/settings.js';
import { TABLE_NAMES } from '../../../lib/model/columns.js';
import { S3_DELAY_MS, WAREHOUSE, withCloud } from '../cloud.js';
import { count, type Report } from '../report.js';
import { MESSAGES, sample, sampleFrames } from '../sample.js';
import { assertStored, register, stage } from '../warehouses.js';

/** The peak rates that Ember's manual gives for its own warehouse, in rows a second. */
const EMBER_PEAK = { messages: 45_000, orders: 15_000 };
/** The stack's default for a loader. */
const LAMBDA_MEGABYTES = (3008 * 2 ** 20) / 1e6;

/** Each loader's bundle works off the whole sample in one invocation, from a cold start. */
export async function handlers(report: Report): Promise<void> {
  const { rows } = await sample();
  for (const settings of FORMAT_NAMES.flatMap((format) => TABLE_NAMES.map((table) => defaultLoader(table, format)))) {
    const { id, table } = settings;
    const usage = await withCloud(async (cloud) => {
      await register(WAREHOUSE, settings);
      await stage(cloud.state, await sampleFrames());
      cloud.s3DelayMs = S3_DELAY_MS;
      const loader = cloud.startLoader(settings);
      await loader.invoke();
      const used = await loader.stop();
      cloud.s3DelayMs = 0;
      await assertStored(WAREHOUSE, settings, rows[table]);
      return used;
    });
    const rate = rows[table] / usage.wallSeconds;
    report.process(`The ${id} handler`, usage, MESSAGES);
    report.target(
      `The ${id} handler on one core`,
      `${count(2 * EMBER_PEAK[table])} ${table}/s within ${count(LAMBDA_MEGABYTES)} MB`,
      `${count(rate)}/s, ${count(usage.peakMegabytes)} MB`,
      rate >= 2 * EMBER_PEAK[table] && usage.peakMegabytes < LAMBDA_MEGABYTES,
    );
  }
}
