import { rmSync } from 'node:fs';
import { cpus, loadavg } from 'node:os';
import { Argument, Command } from 'commander';
import { isolateEnvironment } from '../support/isolation.js';
import { bucketQuery } from './benchmarks/bucket-query.js';
import { compactedBytes, compactionMemory } from './benchmarks/compaction.js';
import { find, findInSevenYears } from './benchmarks/find.js';
import { forwarder, scaleForwarder } from './benchmarks/forwarder.js';
import { handlers } from './benchmarks/handlers.js';
import { icebergDay } from './benchmarks/iceberg-day.js';
import { kafka } from './benchmarks/kafka.js';
import { lateRecord } from './benchmarks/late.js';
import { live } from './benchmarks/live.js';
import { lostObject } from './benchmarks/mending.js';
import { manyFills, oneDay } from './benchmarks/questions.js';
import { exportCsv, iceberg, json, ledger, manyDays, scale, threeFormats } from './benchmarks/run.js';
import { smallCommits } from './benchmarks/small-commits.js';
import { trino } from './benchmarks/trino.js';
import { trinoOneDay } from './benchmarks/trino-one-day.js';
import { verifyRate } from './benchmarks/verify.js';
import { Report } from './report.js';

const BY_DEFAULT = {
  json,
  iceberg,
  'three-formats': threeFormats,
  ledger,
  export: exportCsv,
  'many-days': manyDays,
  'late-record': lateRecord,
  forwarder,
  handlers,
  'small-commits': smallCommits,
  'iceberg-day': icebergDay,
  'bucket-query': bucketQuery,
  live,
  'one-day': oneDay,
  find,
  'find-seven-years': findInSevenYears,
  verify: verifyRate,
  'many-fills': manyFills,
  'lost-object': lostObject,
  'compacted-bytes': compactedBytes,
  'compaction-memory': compactionMemory,
  'scale-json': (report) => scale(report, 'json'),
  'scale-iceberg': (report) => scale(report, 'iceberg'),
  'scale-forwarder': scaleForwarder,
};
/** These need the interop tests' servers. */
const BENCHMARKS = { ...BY_DEFAULT, trino, 'trino-one-day': trinoOneDay, kafka };

const [names] = new Command('npm run bench --')
  .description('Measures speed and memory against their targets. It needs Linux, and 7 GB of temporary space.')
  .addArgument(
    new Argument('[names...]')
      .choices(Object.keys(BENCHMARKS))
      .default(Object.keys(BY_DEFAULT), 'all but those on Trino and Kafka'),
  )
  .parse().processedArgs;

const folder = isolateEnvironment();
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
process.on('SIGINT', () => process.exit(130));
process.setMaxListeners(0);

const loadAtStart = loadavg()[0].toFixed(1);
const report = new Report();
for (const name of names) {
  console.error(`${name} (at ${Math.round(process.uptime())} s)`);
  await BENCHMARKS[name](report);
}
const machine = `${cpus().length} cores of ${cpus()[0].model.trim()}, Node ${process.versions.node}`;
console.log(
  `\n${report}\n\n${machine}. Load average ${loadAtStart} at the start. ${Math.round(process.uptime())} s in all.`,
);
