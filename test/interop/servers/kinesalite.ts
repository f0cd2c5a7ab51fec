import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Kinesis } from '@aws-sdk/client-kinesis';
import kinesalite from 'kinesalite';
import { clientConfig } from '../../../lib/aws/clients.js';
import { kinesisStream } from '../../../lib/aws/kinesis-stream.js';

/** A stream with the same methods as FakeStream. */
function inspectStream(client, endpoint, name) {
  const StreamName = name;
  const describe = async () => (await client.describeStream({ StreamName })).StreamDescription;
  const untilActive = async () => {
    while ((await describe()).StreamStatus !== 'ACTIVE') await sleep(10);
  };
  return {
    name,
    untilActive,
    put: kinesisStream({ streamName: name, endpoint }).put,
    shards: async () =>
      (await describe()).Shards.map((shard) => ({
        id: shard.ShardId,
        isOpen: !shard.SequenceNumberRange.EndingSequenceNumber,
      })),

    async read(ShardId, afterSequenceNumber = undefined) {
      const start = afterSequenceNumber
        ? { ShardIteratorType: 'AFTER_SEQUENCE_NUMBER', StartingSequenceNumber: afterSequenceNumber }
        : { ShardIteratorType: 'TRIM_HORIZON' };
      let { ShardIterator } = await client.getShardIterator({ StreamName, ShardId, ...start });
      const records = [];
      while (ShardIterator) {
        const page = await client.getRecords({ ShardIterator });
        for (const { SequenceNumber, PartitionKey, Data } of page.Records) {
          records.push({ sequenceNumber: SequenceNumber, partitionKey: PartitionKey, data: Buffer.from(Data) });
        }
        ShardIterator = page.Records.length > 0 ? page.NextShardIterator : undefined;
      }
      return records;
    },

    async split(ShardToSplit) {
      const range = (await describe()).Shards.find(({ ShardId }) => ShardId === ShardToSplit).HashKeyRange;
      const NewStartingHashKey = String((BigInt(range.StartingHashKey) + BigInt(range.EndingHashKey)) / 2n);
      await client.splitShard({ StreamName, ShardToSplit, NewStartingHashKey });
      await untilActive();
    },

    async merge(ShardToMerge, AdjacentShardToMerge) {
      await client.mergeShards({ StreamName, ShardToMerge, AdjacentShardToMerge });
      await untilActive();
    },
  };
}

/** Kinesis, inside this process: do not block the event loop while a child talks to it. */
export async function startKinesalite() {
  const server = kinesalite({ createStreamMs: 0, deleteStreamMs: 0, updateStreamMs: 0, shardLimit: 1000 });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  const client = new Kinesis(clientConfig({ endpoint: url }));
  return {
    url,
    client,
    env: { AWS_ENDPOINT_URL_KINESIS: url },
    async createStream(shardCount, name = `stream-${randomUUID()}`) {
      await client.createStream({ StreamName: name, ShardCount: shardCount });
      const stream = inspectStream(client, url, name);
      await stream.untilActive();
      return stream;
    },
    async stop() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}
