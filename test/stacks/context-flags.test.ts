import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { FLAG_NAMES, readFlags } from '../../lib/stacks/context-flags.js';
import { projectRoot } from '../support/cli.js';
import { buildApp, planOf, synthesise } from './synthesise.js';

it('takes text from the command line and JSON values from cdk.json alike, and passes over the keys of CDK', () => {
  const expected = { formats: ['json', 'iceberg'], shards: 4, projection: false };
  expect(readFlags({ formats: 'json, iceberg', shards: '4', projection: 'false' })).toEqual(expected);
  expect(readFlags({ ...expected, 'aws:cdk:bundling-stacks': ['**'] })).toEqual(expected);
});

it('names the nearest flag to a mistyped one', async () => {
  await expect(buildApp({ format: 'parquet' })).rejects.toMatchObject({ remedy: 'Did you mean formats?' });
});

it.each([
  [{ formats: 'json,orc' }, /formats must be some of json,parquet,iceberg/],
  [{ formats: 'parquet', compression: 'LZ4' }, /compression must be one of GZIP, ZSTD, UNCOMPRESSED/],
  [{ compression: 'ZSTD' }, /ZSTD is for Parquet and Iceberg/],
  [{ shards: '0' }, /shards must be a whole number/],
  [{ shards: 'many' }, /shards must be a whole number above 0, or on-demand/],
  [{ projection: 'no' }, /projection must be true or false/],
  [{ objectLock: '30' }, /objectLock must look like/],
  [{ kmsKey: 'alias/ember' }, /kmsKey must be new, or a key's ARN/],
  [{ vpc: 'vpc-1' }, /vpc also needs subnets/],
  [{ unit: 's3' }, /unit also needs config/],
  [{ database: 'Deltix-DB' }, /cannot name a Glue database/],
  [{ quickSight: 'true' }, /not the ARN of a QuickSight user/],
  [{ vaultAddress: 'https://vault.example.com', vaultToken: 'hvs.token' }, /readable in the template/],
])('refuses %j', async (context, message) => {
  await expect(buildApp(context)).rejects.toThrow(message);
});

it('gives a second warehouse in the account databases of its own', async () => {
  const { stack } = await buildApp({ name: 'EmberUat', formats: 'json,iceberg' });
  expect(stack.pipeline.databases.map(({ name }) => name)).toEqual(['ember_uat', 'ember_uat_iceberg']);
});

it('gives ZSTD to every loader but those of JSON, whichever Node synthesises', async () => {
  const { pipeline } = await synthesise({ formats: 'json,parquet,iceberg', compression: 'ZSTD' });
  const kinds = planOf(pipeline).loaders.map(({ format, compression }) => `${format} ${compression}`);
  expect(new Set(kinds)).toEqual(new Set(['json GZIP', 'parquet ZSTD', 'iceberg ZSTD']));
});

it('has every flag in the manual', () => {
  const manual = readFileSync(join(projectRoot, 'docs/deploy.md'), 'utf8');
  expect(FLAG_NAMES.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
});
