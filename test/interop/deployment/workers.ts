import { SQSClient } from '@aws-sdk/client-sqs';
import { resourcesOf } from '../../support/templates.js';
import { startFunction } from './functions.js';
import { receiveWakeUps } from './queues.js';

/** Starts each function that the template gives an event source, and plays Lambda's part for those with a queue. */
export function startWorkers(deployment, motoUrl, endpoint = motoUrl) {
  const sqs = new SQSClient({ endpoint: motoUrl, useQueueUrlAsEndpoint: false });
  const all = resourcesOf(deployment.template, 'AWS::Lambda::EventSourceMapping').map(([, { Properties }]) => ({
    id: Properties.FunctionName.Ref,
    lambda: startFunction(deployment, Properties.FunctionName.Ref, endpoint),
    queueUrl: !Properties.StartingPosition && deployment.resolve({ Ref: Properties.EventSourceArn['Fn::GetAtt'][0] }),
  }));
  const woken = all.filter(({ queueUrl }) => queueUrl);
  return {
    ingest: all.find(({ queueUrl }) => !queueUrl).lambda,
    log: () => all.map(({ lambda }) => lambda.log()).join(''),
    /** Delivers what is due in each queue. */
    async deliverWakeUps() {
      for (const { lambda, queueUrl } of woken) {
        const batch = await receiveWakeUps(sqs, queueUrl);
        if (batch) await lambda.invoke(batch.event).then(batch.acknowledge);
      }
    },
    /** What the schedule does every minute. The housekeeper comes last, to see what the loaders did. */
    async wakeAll() {
      const ordered = woken.toSorted((a, b) => a.id.includes('Housekeeper') - b.id.includes('Housekeeper'));
      for (const { lambda } of ordered) await lambda.invoke({ Records: [{ body: '{}' }] });
    },
    stop: () => Promise.all(all.map(({ lambda }) => lambda.stop())),
  };
}

/** Records of one shard, as Lambda hands them over. */
export function kinesisEvent(shardId, records) {
  return {
    Records: records.map(({ sequenceNumber, partitionKey, data }) => ({
      eventID: `${shardId}:${sequenceNumber}`,
      eventName: 'aws:kinesis:record',
      eventSource: 'aws:kinesis',
      kinesis: { kinesisSchemaVersion: '1.0', sequenceNumber, partitionKey, data: data.toString('base64') },
    })),
  };
}
