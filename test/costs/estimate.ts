/** Prints the estimate in docs/deploy.md, and the counts behind it: `npm run costs`. */

import { TARGET_BYTES as COMPACTED_BYTES } from '../../lib/archive/compact/compact.js';
import { countRequests } from './count-requests.js';
import { sealCpuMsPerMessage } from './seal-cost.js';

const SCENARIOS = {
  Idle: { messagesPerSecond: 0, shards: 1, commitPeriodMs: 5_000, seconds: 300 },
  '1,000/s': { messagesPerSecond: 1_000, shards: 1, commitPeriodMs: 5_000, seconds: 60 },
  '1,000/s, `commitPeriod = 1m`': { messagesPerSecond: 1_000, shards: 1, commitPeriodMs: 60_000, seconds: 124 },
  '45,000/s': { messagesPerSecond: 45_000, shards: 4, commitPeriodMs: 5_000, seconds: 36 },
};

const HOURS = 730;
const SECONDS = HOURS * 3600;
const GB = 2 ** 30;
const MEMORY_MIB = { ingest: 512, loader: 3008, housekeeper: 1024, seals: 1769 };
const MIB_PER_CORE = 1769;
/** Assumed, as is the rest of this group: a run on loopback cannot measure them. */
const CALL_MS = 25;
const LAMBDA_LOG_BYTES = 350;
const EMPTY_RECEIVES_PER_QUEUE_SECOND = 0.25;
/** Two of wake-ups, and two of pieces. */
const QUEUES = 4;
/** Each reads one day of `messages`. */
const QUERIES_PER_DAY = 100;

const COUNTED = [
  ...['ingest', 'loader', 'housekeeper'].flatMap((name) => [`${name} invocations`, `${name} CPU ms`]),
  'seals CPU ms',
  ...['s3:PutObject', 's3:ListBucket', 's3:GetObject', 'SQS calls', 'stream bytes', 'table objects', 'table bytes'],
];

/** A seal reads each object and its receipt, the receipt again to pack it, and `messages` again for the index. */
function withSeals(perSecond, { messagesPerSecond }, cpuMsPerMessage) {
  const reads = ['table objects', 'receipts', 'receipts', 'messages objects'].reduce(
    (sum, name) => sum + (perSecond[name] ?? 0),
    0,
  );
  const seals = { 'seals calls': reads, 'seals CPU ms': messagesPerSecond * cpuMsPerMessage };
  return { ...perSecond, ...seals, 's3:GetObject': perSecond['s3:GetObject'] + reads };
}

/** What S3 asks for a year of such queries: a listing for each hour or 1,000 objects, and a read of each object. */
function yearOfQueries(objectsPerHour) {
  return (365 * QUERIES_PER_DAY * 24 * (Math.ceil(objectsPerHour / 1000) * 0.005 + objectsPerHour * 0.0004)) / 1e3;
}

function monthlyCosts({ shards, messagesPerSecond }, perSecond) {
  const month = (name) => (perSecond[name] ?? 0) * SECONDS;
  const overFunctions = (amountOf) => Object.keys(MEMORY_MIB).reduce((sum, name) => sum + amountOf(name), 0);
  const invocations = overFunctions((name) => month(`${name} invocations`));
  const gbSeconds = overFunctions((name) => {
    const computingMs = month(`${name} CPU ms`) / Math.min(1, MEMORY_MIB[name] / MIB_PER_CORE);
    return ((computingMs + month(`${name} calls`) * CALL_MS) / 1000) * (MEMORY_MIB[name] / 1024);
  });
  const forwarderReads = SECONDS / (messagesPerSecond > 0 ? 1 : 5);
  const wakeUps = invocations - month('ingest invocations');
  const sqsRequests = month('SQS calls') + 2 * wakeUps + QUEUES * EMPTY_RECEIVES_PER_QUEUE_SECOND * SECONDS;
  const costs = {
    Kinesis: shards * HOURS * 0.015 + (month('stream put units') * 0.014) / 1e6,
    Lambda: (invocations * 0.2) / 1e6 + gbSeconds * 0.0000133334,
    'S3 requests':
      ((month('s3:PutObject') + month('s3:ListBucket')) * 0.005 + (month('s3:GetObject') + forwarderReads) * 0.0004) /
      1e3,
    SQS: (sqsRequests * 0.5) / 1e6,
    // Nine metrics of ours, fifteen that alarms read, one dashboard, the seals' key, and the logs.
    'CloudWatch and KMS':
      9 * 0.3 + 15 * 0.1 + 3 + 1 + ((month('log bytes') + invocations * LAMBDA_LOG_BYTES) * 0.5) / GB,
  };
  return {
    ...costs,
    Total: Object.values(costs).reduce((sum, cost) => sum + cost),
    "Keeping one month's tables, each month": (month('table bytes') * 0.023) / GB,
    'Kinesis on-demand, in place of provisioned': HOURS * 0.04 + (month('stream bytes') * (0.08 + 0.04)) / GB,
    "A year of queries' requests": yearOfQueries(month('messages objects') / HOURS),
    'The same, compacted': yearOfQueries(Math.ceil(month('messages bytes') / HOURS / COMPACTED_BYTES)),
  };
}

function printTable(heading, names, columns, options) {
  const row = (cells) => console.log(`| ${cells.join(' | ')} |`);
  row([heading, ...Object.keys(SCENARIOS)]);
  row(['---', ...columns.map(() => '---:')]);
  for (const name of names) row([name, ...columns.map((column) => (column[name] ?? 0).toLocaleString('en', options))]);
  console.log();
}

const scenarios = Object.values(SCENARIOS);
const sealCpuMs = await sealCpuMsPerMessage();
const counts = [];
for (const scenario of scenarios) counts.push(withSeals(await countRequests(scenario), scenario, sealCpuMs));
const costs = scenarios.map((scenario, index) => monthlyCosts(scenario, counts[index]));
printTable('Counted, per second', COUNTED, counts, { maximumSignificantDigits: 3 });
printTable('USD a month', Object.keys(costs[0]), costs, { maximumFractionDigits: 0 });
