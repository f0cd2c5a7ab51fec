import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { kinesisStream } from '../../lib/aws/kinesis-stream.js';
import { FakeClock } from '../fakes/clock.js';
import { FakeStream } from '../fakes/stream.js';
import { startKinesalite } from '../interop/servers/kinesalite.js';
import { streamContract } from './stream-contract.js';

describe('Kinesis, as kinesalite', () => {
  let kinesalite;
  beforeAll(async () => {
    kinesalite = await startKinesalite();
  });
  afterAll(() => kinesalite.stop());

  streamContract((shardCount) => kinesalite.createStream(shardCount));

  it('names a stream that does not exist', async () => {
    const sending = kinesisStream({ streamName: 'absent', endpoint: kinesalite.url }).put([Buffer.from('x')]);
    await expect(sending).rejects.toMatchObject({
      name: 'WarehouseError',
      message: expect.stringContaining('the stream absent failed: it does not exist'),
    });
  });
});

describe('the fake stream', () => {
  streamContract(async (shardCount) => new FakeStream({ shardCount }));

  it('refuses or loses the entries that a test chooses', async () => {
    const stream = new FakeStream({ shardCount: 1 });
    stream.onEntry = (frame) => frame.toString();
    expect(await stream.put(['refused', 'stored', 'lost'].map((fate) => Buffer.from(fate)))).toEqual([
      false,
      true,
      true,
    ]);
    expect(stream.read(stream.shards()[0].id).map(({ data }) => data.toString())).toEqual(['stored']);
  });

  it('forgets records after the retention period', async () => {
    const clock = new FakeClock();
    const stream = new FakeStream({ shardCount: 1, clock, retentionMs: 1000 });
    await stream.put([Buffer.from('old')]);
    clock.advance(600);
    await stream.put([Buffer.from('new')]);
    clock.advance(600);
    expect(stream.read(stream.shards()[0].id).map(({ data }) => data.toString())).toEqual(['new']);
  });
});
