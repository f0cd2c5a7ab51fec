import { randomUUID } from 'node:crypto';
import { CreateBucketCommand } from '@aws-sdk/client-s3';
import { createS3Client } from '../../../lib/aws/s3-client.js';

/** How to reach a server that speaks S3: `access` from this process, and `env` from a child. */
export function s3Server(url: string, accessKey: string, secretKey: string) {
  const access = { endpoint: url, region: 'us-east-1', accessKey, secretKey };
  return {
    url,
    access,
    env: { AWS_ENDPOINT_URL: url, AWS_ACCESS_KEY_ID: accessKey, AWS_SECRET_ACCESS_KEY: secretKey },
    /** Gives `s3://name`. */
    async createBucket(name = `bucket-${randomUUID()}`) {
      await createS3Client(access).send(new CreateBucketCommand({ Bucket: name }));
      return `s3://${name}`;
    },
  };
}
