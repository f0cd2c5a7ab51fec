import { Aws, CfnOutput, type Duration, Stack } from 'aws-cdk-lib';
import { type IManagedPolicy, Role } from 'aws-cdk-lib/aws-iam';
import type { IStream } from 'aws-cdk-lib/aws-kinesis';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import { viewsOf } from '../analysis/query/views.js';
import { writeOutputs } from '../aws/stack-outputs.js';
import { UsageError } from '../core/errors.js';
import { withLedgers } from '../core/ledger-loaders.js';
import { withCompression } from '../core/loader-compression.js';
import type { Compression, FormatName, LoaderSettings } from '../core/settings.js';
import { DEFAULT_DATABASE, type GlueDatabase } from '../tables/glue-names.js';
import { AccessPolicies, type PolicyHolders } from './access-policies.js';
import { ArchiveJobs } from './archive-jobs.js';
import { AthenaCatalog } from './catalog.js';
import { type CatalogOptions, guardCatalog } from './catalog-access.js';
import { athenaNames, deployableLoaders, isInAthena, loadersFor, type VaultAccess } from './deployed-loaders.js';
import type { MaintenanceOptions } from './maintenance.js';
import { type AlarmOptions, Monitoring } from './monitoring.js';
import { Pieces } from './pieces.js';
import { checkDatabaseName } from './refusals.js';
import type { WarehouseStorage } from './storage.js';
import { JournalStream } from './stream.js';
import { inTableBucket } from './table-bucket.js';
import type { Network } from './worker-function.js';
import { DEFAULT_LOADER_MIB, Workers } from './workers.js';

export interface WarehousePipelineProps extends MaintenanceOptions, CatalogOptions, PolicyHolders {
  readonly storage: WarehouseStorage;
  /** Each gets the tables `messages`, `orders` and `ledger`. Default: JSON. */
  readonly formats?: readonly FormatName[];
  /** Of the Parquet and Iceberg tables among `formats`. Default: `GZIP`. */
  readonly compression?: Compression;
  /** In place of `formats`: every loader in full, but for the ledgers, which are added. A relative location lies under the warehouse. */
  readonly loaders?: readonly LoaderSettings[];
  /** A number of shards, each good for about 12,500 messages a second, or `'on-demand'`. Default: 1. */
  readonly shards?: number | 'on-demand';
  /** Default: CloudFormation chooses one. */
  readonly streamName?: string;
  /** How long frames wait in the stream. The forwarder resends what expires. Default: 24 hours. */
  readonly streamRetention?: Duration;
  /** The Glue database of the JSON tables, from which the others take their names. Default: `ember_warehouse`. */
  readonly database?: string;
  /** Whether JSON and Parquet tables use partition projection. Default: true. */
  readonly projection?: boolean;
  /** Athena cancels a query that scans more. Default: 100. */
  readonly scanLimitGiB?: number;
  /** Whether Glue compacts Iceberg tables, expires their snapshots and deletes orphan files. Default: true. */
  readonly optimizers?: boolean;
  /** Default: 3008, the most that every account may use. */
  readonly loaderMemoryMiB?: number;
  /** How many functions verify, seal or compact at once, from 2 to 1000. Default: 32. */
  readonly pieceConcurrency?: number;
  /** Default: the functions run outside any VPC. */
  readonly network?: Network;
  readonly vault?: VaultAccess;
  readonly alarms?: AlarmOptions;
  /** Any new value runs the set-up again, which makes a dropped table or database anew. */
  readonly setUpAgain?: string;
}

/**
 * The stream, the functions, the catalog, the policies and the alarms, with the stack outputs that `--stack` reads.
 * It holds no data, and a stack has room for one.
 */
export class WarehousePipeline extends Construct {
  readonly stream: IStream;
  /** Attach it to the role of the host that runs `forward`. */
  readonly forwarderPolicy: IManagedPolicy;
  /** Attach it to those who query. */
  readonly analystPolicy: IManagedPolicy;
  /** Attach it to those who repair, compact, expire and acknowledge. */
  readonly maintainerPolicy: IManagedPolicy;
  readonly alarmTopic: ITopic;
  readonly workgroupName: string;
  readonly databases: readonly GlueDatabase[];

  constructor(scope: Construct, id: string, props: WarehousePipelineProps) {
    super(scope, id);
    const { storage, vault, shards = 1, database = DEFAULT_DATABASE } = props;
    if (props.formats && props.loaders) throw new UsageError('Give either formats or loaders, not both.');
    if (props.compression && props.loaders) throw new UsageError('Beside loaders, give each its own compression.');
    const { tableBucket } = storage;
    const given = props.loaders ?? withCompression(loadersFor(props.formats ?? ['json'], database), props.compression);
    const wanted = given.map((loader) =>
      tableBucket && loader.iceberg?.catalog.kind === 'glue' ? inTableBucket(loader, tableBucket) : loader,
    );
    const loaders = deployableLoaders(this, withLedgers(wanted), storage, vault);
    const names = athenaNames(loaders, database);
    for (const { name } of names.databases) checkDatabaseName(name);

    const stream = new JournalStream(this, 'Stream', {
      shards,
      name: props.streamName,
      retention: props.streamRetention,
      encryptionKey: storage.encryptionKey,
    });
    const parts = {
      ...{ storage, stream, shards, loaders, names, vault },
      projection: props.projection ?? true,
      loaderMemoryMiB: props.loaderMemoryMiB ?? DEFAULT_LOADER_MIB,
      network: props.network,
      setUpAgain: props.setUpAgain,
    };
    const workers = new Workers(this, 'Workers', parts);
    const pieces = new Pieces(this, 'PieceQueues', storage, props.pieceConcurrency);
    const { compactAtHour, retentionDays } = props;
    const jobs = new ArchiveJobs(this, 'Jobs', { ...parts, workers, pieces, compactAtHour, retentionDays });
    const catalog = new AthenaCatalog(this, 'Catalog', {
      storage,
      loaders: loaders.filter(isInAthena),
      names,
      scanLimitGiB: props.scanLimitGiB ?? 100,
      optimizers: props.optimizers ?? true,
    });
    // The optimizers' role comes first, since the set-up may wait for grants to it.
    for (const part of catalog.node.children) if (!Role.isRole(part)) part.node.addDependency(workers.setup);
    const { workgroupName } = catalog;
    const policies = new AccessPolicies(this, 'Policies', { ...parts, workgroupName, pieces });
    const [{ ingest, functions }, { maintenance }] = [workers, jobs];
    const monitoring = new Monitoring(this, 'Monitoring', {
      ...props.alarms,
      stream,
      ingest,
      maintenance,
      functions,
      optimized: catalog.optimized,
    });
    jobs.addSealer(monitoring.topic);

    const grants = guardCatalog(this, names.databases, policies.attach(props), props);
    if (grants) workers.setup.node.addDependency(grants);

    this.stream = stream;
    this.forwarderPolicy = policies.forwarder;
    this.analystPolicy = policies.analyst;
    this.maintainerPolicy = policies.maintainer;
    this.alarmTopic = monitoring.topic;
    this.workgroupName = workgroupName;
    this.databases = names.databases;
    this.addOutputs(storage, loaders, pieces);
  }

  private addOutputs(storage: WarehouseStorage, loaders: readonly LoaderSettings[], pieces: Pieces): void {
    const stack = Stack.of(this);
    const description = {
      region: Aws.REGION,
      streamName: this.stream.streamName,
      warehouseLocation: storage.location,
      stateLocation: storage.stateLocation,
      workgroup: this.workgroupName,
      // Of several Iceberg namespaces, the first is the one that `query` opens.
      databases: Object.fromEntries(this.databases.toReversed().map(({ format, name }) => [format, name])),
      loaders,
      sealKeys: storage.sealKeys,
      pieces: pieces.description,
      views: Object.fromEntries(this.databases.map((each) => [each.name, viewsOf(each).map(({ name }) => name)])),
    };
    const outputs = {
      ForwardCommand: `AWS_REGION=${Aws.REGION} ember-warehouse forward JOURNAL --stack ${stack.stackName} --follow`,
      ForwarderPolicy: this.forwarderPolicy.managedPolicyArn,
      AnalystPolicy: this.analystPolicy.managedPolicyArn,
      MaintainerPolicy: this.maintainerPolicy.managedPolicyArn,
      AlarmTopic: this.alarmTopic.topicArn,
      ...writeOutputs(description, (value) => stack.toJsonString(value)),
    };
    for (const [key, value] of Object.entries(outputs)) new CfnOutput(this, key, { key, value });
  }
}
