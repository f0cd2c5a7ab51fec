import { App, type AppProps, PermissionsBoundary, type StackProps, Tags } from 'aws-cdk-lib';
import { UsageError } from '../core/errors.js';
import { type ContextFlags, readFlags } from './context-flags.js';
import { QuickSightStack } from './quicksight-stack.js';
import { PipelineStack, StorageStack } from './stacks.js';
import { readUnitOptions } from './unit-options.js';

const DEFAULT_NAME = 'EmberWarehouse';

/** Here and not in cdk.json, which does not apply when the app runs from an installed package. */
const FEATURE_FLAGS = {
  '@aws-cdk/aws-iam:minimizePolicies': true,
  // The storage stack cannot be destroyed from under the pipeline.
  '@aws-cdk/core:defaultCrossStackReferences': 'strong',
};

/** The stacks that the context flags describe. With no flags, they are a whole JSON warehouse. */
export async function warehouseApp(props: AppProps = {}): Promise<{ app: App; stack: PipelineStack }> {
  const app = new App({ autoSynth: false, ...props, context: { ...FEATURE_FLAGS, ...props.context } });
  const flags = readFlags(app.node.getAllContext());
  const unit = await readUnitOptions(flags);
  const name = flags.name ?? unit?.name ?? DEFAULT_NAME;
  const isInS3Tables = flags.icebergCatalog === 's3tables';
  if (isInS3Tables && (unit || flags.formats?.includes('iceberg') === false)) {
    throw new UsageError('icebergCatalog=s3tables needs iceberg among the formats, and no config.', {
      remedy: 'In ember.conf, name the table bucket as the warehouse of a REST catalog.',
    });
  }
  const common = commonProps(flags, unit?.region);
  for (const [key, value] of Object.entries(flags.tags ?? {})) {
    // cfn-lint's schema has no tags on a dashboard.
    Tags.of(app).add(key, value, { excludeResourceTypes: ['AWS::CloudWatch::Dashboard'] });
  }

  const { storage } = new StorageStack(app, `${name}Storage`, {
    ...common,
    bucket: unit?.bucket ?? flags.bucket,
    prefix: unit?.prefix ?? flags.prefix,
    stateBucket: flags.stateBucket ?? unit?.stateBucket,
    kmsKey: flags.kmsKey,
    transitions: flags.transitions,
    allowArchiveStorageClass: flags.allowArchiveStorageClass ?? unit?.allowArchiveStorageClass,
    objectLock: flags.objectLock,
    sealKeys: flags.sealKeys,
    tableBucket: isInS3Tables ? (flags.tableBucket ?? 'new') : undefined,
  });
  const stack = new PipelineStack(app, name, {
    ...common,
    storage,
    formats: flags.formats ?? (isInS3Tables ? ['iceberg'] : undefined),
    compression: flags.compression,
    loaders: unit?.loaders,
    shards: flags.shards,
    streamName: unit?.streamName,
    streamRetention: flags.streamRetentionHours,
    database: flags.database ?? snakeCase(name),
    projection: flags.projection,
    scanLimitGiB: flags.scanLimitGiB,
    optimizers: flags.optimizers,
    loaderMemoryMiB: flags.loaderMemoryMiB,
    pieceConcurrency: flags.pieceConcurrency,
    compactAtHour: flags.compactAtHour,
    retentionDays: flags.retentionDays,
    forwarderRoles: flags.forwarderRole,
    analystRoles: flags.analystRole,
    maintainerRoles: flags.maintainerRole,
    setUpAgain: flags.setUpAgain,
    lakeFormation: flags.lakeFormation,
    catalogKey: flags.catalogKey,
    network: flags.vpc
      ? { vpcId: flags.vpc, subnetIds: flags.subnets!, securityGroupIds: flags.securityGroups }
      : undefined,
    vault: flags.vaultAddress ? { address: flags.vaultAddress, token: flags.vaultToken! } : undefined,
    alarms: { email: flags.alarmEmail, runbookUrl: flags.runbookUrl },
  });
  if (flags.quickSight) {
    const { pipeline } = stack;
    new QuickSightStack(app, `${name}QuickSight`, { ...common, pipeline, principalArn: flags.quickSight });
  }
  return { app, stack };
}

function commonProps({ permissionsBoundary: boundary, tags }: ContextFlags, region: string | undefined): StackProps {
  const from = boundary?.startsWith('arn:') ? PermissionsBoundary.fromArn : PermissionsBoundary.fromName;
  return { env: { region }, tags, permissionsBoundary: boundary ? from(boundary) : undefined };
}

const snakeCase = (name: string): string => name.replace(/(?<=[a-z0-9])(?=[A-Z])|-/g, '_').toLowerCase();
