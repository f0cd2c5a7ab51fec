import { Duration, RemovalPolicy, Validations } from 'aws-cdk-lib';
import { Stream, StreamEncryption, StreamMode } from 'aws-cdk-lib/aws-kinesis';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { Construct } from 'constructs';

interface JournalStreamProps {
  readonly shards: number | 'on-demand';
  readonly name: string | undefined;
  readonly retention: Duration | undefined;
  readonly encryptionKey: IKey | undefined;
}

/** The stream between the forwarder and ingest. It holds nothing that the forwarder would not send again. */
export class JournalStream extends Stream {
  constructor(scope: Construct, id: string, { shards, name, retention, encryptionKey }: JournalStreamProps) {
    super(scope, id, {
      ...(shards === 'on-demand'
        ? { streamMode: StreamMode.ON_DEMAND }
        : { streamMode: StreamMode.PROVISIONED, shardCount: shards }),
      streamName: name,
      retentionPeriod: retention ?? Duration.hours(24),
      encryption: encryptionKey ? StreamEncryption.KMS : StreamEncryption.MANAGED,
      encryptionKey,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    if (!encryptionKey) return;
    Validations.of(this).acknowledge({
      id: 'AwsSolutions-KDS3',
      reason: 'The warehouse was given its own key, and all of its data is under that one.',
    });
  }
}
