import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { beforeAll, describe, expect, it } from 'vitest';
import { exampleQueries } from '../../lib/analysis/query/sql-files.js';
import { readOutputs } from '../../lib/aws/stack-outputs.js';
import { loadersFor, WarehousePipeline, WarehouseStorage } from '../../lib/index.js';
import { WAKE_SLOT_MS } from '../../lib/pipeline/wake-queue.js';
import { maintenanceHour } from '../../lib/stacks/maintenance.js';
import { isRaised } from '../fakes/alarm.js';
import { projectRoot } from '../support/cli.js';
import { tempFolder } from '../support/files.js';
import { isAllowed } from '../support/iam.js';
import { logicalIdOf, resolve, resourcesOf, statementsOf } from '../support/templates.js';
import { EVERYTHING, only, planOf, propertiesOf, readable, synthesise } from './synthesise.js';

let plain;
let full;
beforeAll(async () => {
  // Synthesis throws on a finding of cdk-nag that has no acknowledgement.
  plain = await synthesise({}, { nag: true });
  full = await synthesise(EVERYTHING, { nag: true });
});

it('passes cdk-nag and synthesises without a warning or a look-up', () => {
  for (const { assembly } of [plain, full]) {
    expect(assembly.stacks.flatMap(({ messages }) => messages)).toEqual([]);
    expect(assembly.manifest.missing).toBeUndefined();
  }
});

it('describes itself in its outputs', () => {
  const outputs = Object.entries(full.pipeline.Outputs).map(([key, { Value }]) => [key, readable(Value)]);
  const stack = readOutputs('EmberWarehouse', Object.fromEntries(outputs));
  expect(stack).toMatchObject({
    region: 'us-east-1',
    warehouseLocation: 's3://<StorageTables>/trading/ember',
    stateLocation: 's3://<StorageState>',
    workgroup: 'EmberWarehouse',
    databases: { json: 'ember_warehouse', parquet: 'ember_warehouse_parquet', iceberg: 'ember' },
  });
  expect(stack.loaders.map(({ location }) => location.slice(stack.warehouseLocation.length))).toEqual(
    [
      'messages',
      'orders',
      'parquet/messages',
      'parquet/orders',
      'iceberg',
      'iceberg',
      'iceberg',
      'ledger',
      'parquet/ledger',
    ].map((path) => `/${path}`),
  );
  expect(Object.fromEntries(outputs).ForwardCommand).toBe(
    'AWS_REGION=us-east-1 ember-warehouse forward JOURNAL --stack EmberWarehouse --follow',
  );
});

describe('the stream and the functions', () => {
  it('has one provisioned shard, unless asked for on-demand', () => {
    expect(only(plain.pipeline, 'AWS::Kinesis::Stream').Properties).toMatchObject({
      ShardCount: 1,
      StreamModeDetails: { StreamMode: 'PROVISIONED' },
      StreamEncryption: { KeyId: 'alias/aws/kinesis' },
    });
    expect(only(full.pipeline, 'AWS::Kinesis::Stream').Properties.StreamModeDetails.StreamMode).toBe('ON_DEMAND');
  });

  it('reads from the trim horizon, reports partial failures, and has no setting that drops a batch', () => {
    const mapping = only(plain.pipeline, 'AWS::Lambda::EventSourceMapping', 'Ingest').Properties;
    expect(mapping).toEqual({
      EventSourceArn: expect.anything(),
      FunctionName: expect.anything(),
      BatchSize: 100,
      StartingPosition: 'TRIM_HORIZON',
      FunctionResponseTypes: ['ReportBatchItemFailures'],
    });
  });

  it('gives each function its own role, inside the boundary and the VPC, with no reserved concurrency', () => {
    const functions = propertiesOf(full.pipeline, 'AWS::Lambda::Function');
    expect(new Set(functions.map(({ Role }) => readable(Role))).size).toBe(13);
    for (const each of functions) {
      expect(each.Runtime).toBe('nodejs24.x');
      expect(each.VpcConfig.SubnetIds).toHaveLength(2);
      expect(each.ReservedConcurrentExecutions).toBeUndefined();
    }
    for (const template of [full.pipeline, full.quickSight]) {
      for (const role of propertiesOf(template, 'AWS::IAM::Role')) {
        expect(readable(role.PermissionsBoundary)).toBe('arn:aws:iam::123456789012:policy/Boundary');
      }
    }
  });

  it('starts no worker before the loaders are registered', () => {
    const setup = logicalIdOf(full.pipeline, 'AWS::CloudFormation::CustomResource');
    const workers = resourcesOf(full.pipeline, 'AWS::Lambda::Function').filter(([id]) => !id.includes('Setup'));
    expect(workers).toHaveLength(12);
    for (const [, { DependsOn }] of workers) expect(DependsOn).toContain(setup);
  });

  it('wakes each worker through a delayed FIFO queue and a schedule, and lets it wake itself', () => {
    const { Resources } = plain.pipeline;
    const mappings = propertiesOf(plain.pipeline, 'AWS::Lambda::EventSourceMapping').filter(
      (m) => !m.StartingPosition && !m.ScalingConfig,
    );
    expect(mappings).toHaveLength(2);
    for (const { EventSourceArn, FunctionName } of mappings) {
      const queue = Resources[EventSourceArn['Fn::GetAtt'][0]].Properties;
      const worker = Resources[FunctionName.Ref].Properties;
      expect(queue.FifoQueue).toBe(true);
      expect(queue.DelaySeconds * 1000).toBeGreaterThanOrEqual(WAKE_SLOT_MS);
      expect(queue.VisibilityTimeout).toBeGreaterThan(worker.Timeout);
      expect(queue.MessageRetentionPeriod).toBeGreaterThan(queue.VisibilityTimeout);
      expect(worker.RecursiveLoop).toBe('Allow');
      expect(propertiesOf(plain.pipeline, 'AWS::Events::Rule')).toContainEqual(
        expect.objectContaining({
          ScheduleExpression: 'rate(1 minute)',
          Targets: [expect.objectContaining({ Arn: EventSourceArn, SqsParameters: { MessageGroupId: 'wake' } })],
        }),
      );
    }
  });
});

describe('permissions', () => {
  const tables = 'arn:aws:s3:::<StorageTables>/trading/ember';
  const state = 'arn:aws:s3:::<StorageState>';
  const results = 'arn:aws:s3:::<StorageResults>';
  const glue = 'arn:aws:glue:us-east-1:123456789012';

  it('names every action, and gives no role a policy that AWS manages', () => {
    const types = ['AWS::IAM::Policy', 'AWS::IAM::ManagedPolicy'];
    const statements = types
      .flatMap((type) => propertiesOf(full.pipeline, type))
      .flatMap((p) => p.PolicyDocument.Statement);
    expect(statements.length).toBeGreaterThan(50);
    expect(statements.flatMap(({ Action }) => Action).filter((action) => /[*?]/.test(action))).toEqual([]);
    const anywhere = statements.filter(({ Resource }) => Resource === '*').flatMap(({ Action }) => Action);
    expect(anywhere.filter((action) => !action.startsWith('ec2:'))).toEqual([
      'athena:ListDataCatalogs',
      'athena:ListWorkGroups',
    ]);
    for (const role of propertiesOf(full.pipeline, 'AWS::IAM::Role')) expect(role.ManagedPolicyArns).toBeUndefined();
  });

  it("fits IAM's limits on a policy's size, even with the longest bucket names", () => {
    const sizeOf = ({ PolicyDocument }) => JSON.stringify(resolve(PolicyDocument, () => 'x'.repeat(80))).length;
    const largest = (type) => Math.max(...propertiesOf(full.pipeline, type).map(sizeOf));
    expect(largest('AWS::IAM::ManagedPolicy')).toBeLessThan(6_144);
    expect(largest('AWS::IAM::Policy')).toBeLessThan(10_240);
  });

  it.each([
    ['PoliciesForwarder', 's3:GetObject', `${state}/progress.json`, true],
    ['PoliciesForwarder', 's3:GetObject', `${state}/staging/frame`, false],
    ['PoliciesForwarder', 's3:GetObject', `${tables}/messages/a`, false],
    ['PoliciesForwarder', 'kms:GenerateDataKey', '<StorageKeyArn>', true],
    ['PoliciesAnalyst', 's3:GetObject', `${tables}/iceberg/ember/orders/a`, true],
    ['PoliciesAnalyst', 's3:GetObject', `${state}/loaders/orders-json.json`, true],
    ['PoliciesAnalyst', 's3:PutObject', `${tables}/messages/a`, false],
    ['PoliciesAnalyst', 's3:PutObject', `${state}/progress.json`, false],
    ['PoliciesAnalyst', 'glue:UpdateTable', `${glue}:table/ember/orders`, false],
    ['PoliciesMaintainer', 's3:DeleteObject', `${tables}/messages/a`, true],
    ['PoliciesMaintainer', 's3:GetObjectVersion', `${tables}/messages/a`, true],
    ['PoliciesMaintainer', 's3:DeleteObjectVersion', `${tables}/messages/a`, false],
    ['PoliciesMaintainer', 's3:DeleteObject', `${state}/revisions/records/messages-json/1.json`, false],
    ['PoliciesMaintainer', 's3:DeleteObject', `${state}/evidence/settlements/a.json`, false],
    ['Maintenance', 's3:DeleteObject', `${tables}/iceberg/ember/messages/data/a`, true],
    ['Loadersicebergmessages', 's3:DeleteObject', `${tables}/iceberg/ember/messages/data/a`, false],
    ['Loadersicebergmessages', 's3:DeleteObject', `${tables}/iceberg/ember/messages/metadata/a`, true],
    ['PoliciesMaintainer', 's3:PutObject', `${tables}/_seals/00000001.seal`, false],
    ['PoliciesMaintainer', 'kms:Sign', '<StorageSealKeysecondArn>', false],
    ['PoliciesAnalyst', 'kms:GetPublicKey', '<StorageSealKeyfirstArn>', true],
    ['Sealer', 'kms:Sign', '<StorageSealKeysecondArn>', true],
    ['Sealer', 'kms:Sign', '<StorageSealKeyfirstArn>', false],
    ['Sealer', 's3:DeleteObject', `${tables}/_seals/00000001.seal`, false],
    ['Sealer', 's3:PutObject', `${tables}/messages/a`, false],
    ['Sealer', 's3:PutObject', `${state}/revisions/records/messages-json/1.json`, false],
    ['PieceReader', 's3:PutObject', `${tables}/messages/a`, false],
    ['PieceReader', 's3:PutObject', `${state}/index/a`, false],
    ['PieceReader', 's3:PutObject', `${results}/pieces/read/a`, true],
    ['PieceWriter', 's3:PutObject', `${results}/pieces/read/a`, false],
    ['PieceWriter', 's3:PutObject', `${tables}/_seals/00000001.seal`, false],
    ['PoliciesAnalyst', 's3:PutObject', `${results}/pieces/read/a`, false],
    ['PoliciesAnalyst', 'sqs:SendMessage', '<PipelinePieceQueuesRead.Arn>', true],
    ['PoliciesAnalyst', 'sqs:SendMessage', '<PipelinePieceQueuesWrite.Arn>', false],
    ['Ingest', 's3:PutObject', `${state}/loaders/orders-json.json`, false],
    ['Ingest', 's3:PutObject', `${tables}/messages/a`, false],
    ['Housekeeper', 's3:DeleteObject', `${state}/rejected/lines/a`, false],
    ['Loadersjsonmessages', 's3:PutObject', `${tables}/messages/a`, true],
    ['Loadersjsonmessages', 's3:DeleteObject', `${tables}/messages/a`, false],
    ['Loadersjsonmessages', 's3:PutObject', `${tables}/iceberg/ember/orders/a`, false],
    ['Loadersjsonmessages', 's3:PutObject', `${state}/loaders/orders-parquet.json`, false],
    ['Loadersjsonmessages', 'glue:UpdateTable', `${glue}:table/ember_warehouse_parquet/orders`, false],
    ['Loadersjsonfolded', 's3:PutObject', `${tables}/orders/a`, true],
    ['Loadersparquetfolded', 's3:GetObject', `${tables}/messages/a`, true],
    ['Loadersparquetfolded', 's3:PutObject', `${tables}/messages/a`, false],
    ['Housekeeper', 'glue:UpdateTable', `${glue}:table/ember/ledger_ready`, true],
    ['Housekeeper', 'glue:UpdateTable', `${glue}:table/ember/messages`, false],
    ['Housekeeper', 's3:PutObject', `${tables}/messages/a`, false],
    ['Setup', 'glue:DeleteTable', `${glue}:table/ember/orders`, false],
    ['Setup', 's3:DeleteObject', `${tables}/iceberg/ember/orders/a`, false],
  ])('%s: %s on %s is allowed: %s', (who, action, resource, expected) => {
    const id = logicalIdOf(
      full.pipeline,
      who.startsWith('Policies') ? 'AWS::IAM::ManagedPolicy' : 'AWS::IAM::Role',
      who,
    );
    expect(isAllowed(readable(statementsOf(full.pipeline, id)), { action, resource })).toBe(expected);
  });
});

describe('the catalog', () => {
  it('leaves no table or database to CloudFormation, whose update would erase Iceberg pointers and terms', () => {
    const types = propertiesOf(full.pipeline, 'AWS::Glue::Table').map(({ TableInput }) => TableInput.TableType);
    expect(new Set(types)).toEqual(new Set(['VIRTUAL_VIEW']));
    expect(resourcesOf(full.pipeline, 'AWS::Glue::Database')).toEqual([]);
  });

  it('has views in the database of each format, made after the databases', () => {
    const setup = logicalIdOf(full.pipeline, 'AWS::CloudFormation::CustomResource');
    const views = resourcesOf(full.pipeline, 'AWS::Glue::Table').map(([, view]) => view);
    const ordersViews = views.filter(({ Properties }) => Properties.TableInput.Name === 'orders_view');
    expect(ordersViews.map(({ Properties }) => Properties.DatabaseName)).toEqual([
      'ember_warehouse',
      'ember_warehouse_parquet',
      'ember',
    ]);
    for (const { DependsOn } of views) expect(DependsOn).toContain(setup);
  });

  it('projects partitions by default', () => {
    expect(planOf(plain.pipeline).tables).toMatchObject([
      { database: 'ember_warehouse', name: 'messages', location: 's3://<StorageTables>/messages', projection: true },
      { database: 'ember_warehouse', name: 'orders', location: 's3://<StorageTables>/orders', projection: true },
      { database: 'ember_warehouse', name: 'ledger', location: 's3://<StorageTables>/ledger', projection: false },
    ]);
  });

  it('turns on all three optimizers for each Iceberg table', () => {
    const optimizers = propertiesOf(full.pipeline, 'AWS::Glue::TableOptimizer');
    expect(optimizers.map(({ TableName, Type }) => `${TableName} ${Type}`)).toEqual(
      ['messages', 'orders', 'ledger'].flatMap((table) =>
        ['compaction', 'retention', 'orphan_file_deletion'].map((type) => `${table} ${type}`),
      ),
    );
  });

  it("enforces encrypted results and a scan limit, and saves each of the manual's queries", () => {
    expect(only(full.pipeline, 'AWS::Athena::WorkGroup').Properties.WorkGroupConfiguration).toMatchObject({
      EnforceWorkGroupConfiguration: true,
      BytesScannedCutoffPerQuery: 100 * 2 ** 30,
      ResultConfiguration: { EncryptionConfiguration: { EncryptionOption: 'SSE_KMS' } },
    });
    const saved = propertiesOf(full.pipeline, 'AWS::Athena::NamedQuery').map(({ QueryString }) => QueryString);
    expect(new Set(saved)).toEqual(new Set(exampleQueries().map(({ sql }) => sql)));
  });
});

describe('the daily job', () => {
  const schedulesOf = ({ pipeline }) =>
    propertiesOf(pipeline, 'AWS::Events::Rule').flatMap(
      ({ ScheduleExpression }) => ScheduleExpression.match(/^cron\(\d+ \d.*/) ?? [],
    );

  it('is off unless asked for, and then runs at its hour, with an alarm of its own', () => {
    expect([schedulesOf(plain), schedulesOf(full)]).toEqual([[], ['cron(0 0 * * ? *)']]);
    const { Variables } = only(full.pipeline, 'AWS::Lambda::Function', 'Maintenance').Properties.Environment;
    expect(JSON.parse(Variables.EMBER_MAINTENANCE)).toEqual({ compacts: true, retentionDays: 2555 });
    expect(only(full.pipeline, 'AWS::CloudWatch::Alarm', 'maintenancefailed').Properties.DatapointsToAlarm).toBe(1);
  });

  it('has an hour for a retention alone, and refuses values that are none', () => {
    expect(maintenanceHour({ retentionDays: 1 })).toBe(3);
    expect(() => maintenanceHour({ compactAtHour: 24 })).toThrow('from 0 to 23');
    expect(() => maintenanceHour({ retentionDays: 0 })).toThrow('above 0');
  });
});

describe('alarms', () => {
  it('links each of them to its own entry in the runbook', () => {
    const runbook = readFileSync(join(projectRoot, 'docs/runbook.md'), 'utf8');
    const anchors = [...runbook.matchAll(/^## (.+)$/gm)].map(([, title]) => title.toLowerCase().replaceAll(' ', '-'));
    const links = propertiesOf(plain.pipeline, 'AWS::CloudWatch::Alarm').map(
      ({ AlarmDescription }) => /docs\/runbook\.md#(\S+)$/.exec(AlarmDescription)[1],
    );
    expect(new Set(links).size).toBe(8);
    expect(anchors).toEqual(expect.arrayContaining(links));
  });

  it('sends them to a topic that CloudWatch may publish to', () => {
    const topic = { Ref: logicalIdOf(full.pipeline, 'AWS::SNS::Topic') };
    for (const alarm of propertiesOf(full.pipeline, 'AWS::CloudWatch::Alarm'))
      expect(alarm.AlarmActions).toEqual([topic]);
    expect(only(full.pipeline, 'AWS::SNS::TopicPolicy').Properties.PolicyDocument.Statement).toContainEqual(
      expect.objectContaining({ Effect: 'Allow', Principal: { Service: 'cloudwatch.amazonaws.com' } }),
    );
    expect(only(full.pipeline, 'AWS::SNS::Subscription').Properties.Endpoint).toBe('desk@example.com');
  });

  it("takes the sealer's silence for an overdue seal, and holds a refusal from one of its hours to the next", () => {
    const [overdue, refused] = ['sealoverdue', 'sealrefused'].map(
      (name) => only(plain.pipeline, 'AWS::CloudWatch::Alarm', name).Properties,
    );
    expect(only(plain.pipeline, 'AWS::Events::Rule', 'Seal').Properties.ScheduleExpression).toBe('cron(20 * * * ? *)');
    expect(overdue).toMatchObject({ MetricName: 'SealsDue', Threshold: 0, TreatMissingData: 'breaching' });
    expect(refused).toMatchObject({ MetricName: 'SealFailures', Threshold: 0, DatapointsToAlarm: 1 });
    for (const { Period, EvaluationPeriods } of [overdue, refused])
      expect(Period * EvaluationPeriods).toBeGreaterThan(3600);
  });

  it.each([0, 1, 2])('raises each for a lasting fault, though its newest %i points are late', (late) => {
    const alarms = propertiesOf(full.pipeline, 'AWS::CloudWatch::Alarm');
    const isRaisedAt = (excess) => (alarm) =>
      isRaised(alarm, (age) => (age < late ? undefined : alarm.Threshold + excess));
    expect(alarms.filter((alarm) => !isRaisedAt(1)(alarm))).toEqual([]);
    expect(alarms.filter(isRaisedAt(0))).toEqual([]);
  });

  it('takes a missing heartbeat for a dead forwarder', () => {
    expect(only(plain.pipeline, 'AWS::CloudWatch::Alarm', 'silentforwarder').Properties.TreatMissingData).toBe(
      'breaching',
    );
  });
});

it("adds the manual's QuickSight dashboard only when asked", () => {
  expect(plain.quickSight).toBeUndefined();
  const [sheet] = only(full.quickSight, 'AWS::QuickSight::Dashboard').Properties.Definition.Sheets;
  expect(sheet.Visuals[0].LineChartVisual.ChartConfiguration.FieldWells.LineChartAggregatedFieldWells).toMatchObject({
    Category: [{ DateDimensionField: { Column: { ColumnName: 'date' } } }],
    Values: [{ CategoricalMeasureField: { Column: { ColumnName: 'orderid' }, AggregationFunction: 'COUNT' } }],
    Colors: [{ CategoricalDimensionField: { Column: { ColumnName: 'sourceid' } } }],
  });
});

it("fits a user's own stack, and watches the errors of more functions than one alarm can", () => {
  const app = new App({ outdir: tempFolder(), context: { 'aws:cdk:disable-asset-staging': true } });
  const stack = new Stack(app, 'Trading');
  const [messages] = loadersFor(['json']);
  const copies = ['a', 'b', 'c'].map((id) => ({ ...messages, id, filter: 'TRADES', location: id }));
  const loaders = [...loadersFor(['json', 'parquet', 'iceberg']), ...copies];
  new WarehousePipeline(stack, 'Pipeline', { storage: new WarehouseStorage(stack, 'Storage'), loaders });

  const { template } = app.synth().getStackByName('Trading');
  const alarms = propertiesOf(template, 'AWS::CloudWatch::Alarm');
  expect(JSON.stringify(alarms).match(/"MetricName":"Errors"/g)).toHaveLength(10);
  expect(template.Outputs.Loader9).toBeDefined();
});
