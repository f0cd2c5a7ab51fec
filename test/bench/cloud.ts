import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { systemClock } from '../../lib/core/runtime/clock.js';
import type { LoaderSettings } from '../../lib/core/settings.js';
import { subStore } from '../../lib/core/store/sub-store.js';
import { startHttpServer } from '../fakes/http-server.js';
import { MemoryStore } from '../fakes/memory-store.js';
import { startFakeS3 } from '../fakes/s3-server.js';
import { FakeWakeQueue } from '../fakes/wake-queue.js';
import { startHandler } from './processes.js';

export const S3_DELAY_MS = 30;
export const WAREHOUSE = 's3://bucket/w';

/** S3 starts a listing anywhere at no cost, so this sorts only the keys that it gives. All are ASCII here. */
class LargeBucket extends MemoryStore {
  override async *list(folder: string, startAfter = '') {
    const listed = [];
    for (const [key, { body, modifiedMs }] of this.objects) {
      if (key > startAfter && key.startsWith(folder)) listed.push({ key, size: body.length, modifiedMs });
    }
    yield* listed.sort((a, b) => (a.key < b.key ? -1 : 1));
  }
}

/**
 * S3, Kinesis and SQS on loopback. They run in the benchmark's own process, so no measured one pays for them. The
 * SDK's clients, here and in every child, are pointed at the cloud that was started last.
 */
async function startCloud() {
  const s3 = await startFakeS3();
  s3.bucket = new LargeBucket(systemClock, 's3://bucket');
  const queues = { loader: new FakeWakeQueue(systemClock), housekeeper: new FakeWakeQueue(systemClock) };
  const operations = {
    async PutRecords({ Records }) {
      for (const { Data } of Records) await cloud.onRecord(Buffer.from(Data, 'base64'));
      return { FailedRecordCount: 0, Records: Records.map(() => ({ SequenceNumber: '1', ShardId: 'shardId-0' })) };
    },
    ChangeMessageVisibilityBatch: async () => ({}),
    async SendMessage({ QueueUrl, MessageBody }) {
      await queues[QueueUrl.split('/').at(-1)].send(MessageBody);
      return { MD5OfMessageBody: createHash('md5').update(MessageBody).digest('hex') };
    },
  };
  const others = await startHttpServer(async ({ headers, body }) => ({
    headers: { 'content-type': headers['content-type'] },
    body: JSON.stringify(await operations[headers['x-amz-target'].split('.')[1]](JSON.parse(body))),
  }));
  Object.assign(process.env, { AWS_ENDPOINT_URL: others.url, AWS_ENDPOINT_URL_S3: s3.url });
  s3.intercept = async (_request, serve) => {
    cloud.s3Calls++;
    if (cloud.s3DelayMs > 0) await sleep(cloud.s3DelayMs);
    return serve();
  };
  const environment = {
    EMBER_STACK: 'Bench',
    EMBER_STATE: `${WAREHOUSE}/_state`,
    EMBER_WAREHOUSE: WAREHOUSE,
    EMBER_OWN_QUEUE: `${others.url}/loader`,
    EMBER_LOADER_QUEUES: `${others.url}/loader`,
    EMBER_HOUSEKEEPER_QUEUE: `${others.url}/housekeeper`,
  };
  const cloud = {
    /** These two reach the objects without a call. */
    root: subStore(s3.bucket, 'w'),
    state: subStore(s3.bucket, 'w/_state'),
    queues,
    s3Calls: 0,
    s3DelayMs: 0,
    onRecord: async (_bytes: Buffer): Promise<unknown> => undefined,
    startHandler: (name: 'ingest' | 'housekeeper') =>
      startHandler(name, { ...environment, EMBER_OWN_QUEUE: environment.EMBER_HOUSEKEEPER_QUEUE }),
    startLoader: (...loaders: LoaderSettings[]) =>
      startHandler('loader', { ...environment, EMBER_LOADERS: JSON.stringify(loaders) }, { oneCore: true }),
    stop() {
      // It would overrule the endpoint that a later benchmark gives.
      delete process.env.AWS_ENDPOINT_URL_S3;
      return Promise.all([s3.stop(), others.stop()]);
    },
  };
  return cloud;
}

export type Cloud = Awaited<ReturnType<typeof startCloud>>;

export async function withCloud<Result>(use: (cloud: Cloud) => Promise<Result>): Promise<Result> {
  const cloud = await startCloud();
  try {
    return await use(cloud);
  } finally {
    await cloud.stop();
  }
}
