import type { KinesisStreamBatchResponse, KinesisStreamEvent } from 'aws-lambda';
import { setting } from '../lib/lambda/environment.js';
import { log, publish, wakerFor } from '../lib/lambda/runtime.js';
import { ingestBatch } from '../lib/lambda/workers.js';
import { systemClock } from '../lib/runtime/clock.js';
import { openStore } from '../lib/store/open-store.js';

const context = {
  state: await openStore(setting('EMBER_STATE')),
  clock: systemClock,
  log,
  wakeLoaders: setting('EMBER_LOADER_QUEUES').split(' ').map(wakerFor),
  wakeHousekeeper: wakerFor(setting('EMBER_HOUSEKEEPER_QUEUE')),
};

export async function handler({ Records }: KinesisStreamEvent): Promise<KinesisStreamBatchResponse> {
  const records = Records.map(({ kinesis }) => Buffer.from(kinesis.data, 'base64'));
  const { firstFailure, measurements } = await ingestBatch(records, context);
  publish(measurements);
  const failed = firstFailure === undefined ? undefined : Records[firstFailure];
  return { batchItemFailures: failed ? [{ itemIdentifier: failed.kinesis.sequenceNumber }] : [] };
}
