import { beforeAll, expect, it } from 'vitest';
import { withLedgers } from '../../lib/core/ledger-loaders.js';
import { FORMAT_NAMES } from '../../lib/core/settings.js';
import { loadersFor } from '../../lib/index.js';
import { loaderGroups } from '../../lib/stacks/loader-groups.js';
import { isAllowed } from '../support/iam.js';
import { logicalIdOf, resourcesOf, statementsOf } from '../support/templates.js';
import { buildApp, only, propertiesOf, readable, synthesise } from './synthesise.js';

const CATALOG_KEY = 'arn:aws:kms:us-east-1:123456789012:key/catalog';
const FLAGS = {
  ...{ forwarderRole: 'host', analystRole: 'quants,ops', maintainerRole: 'ops' },
  ...{ formats: 'json,iceberg', lakeFormation: 'true', catalogKey: CATALOG_KEY, setUpAgain: 'today', shards: 4 },
};

let pipeline;
let assembly;
beforeAll(async () => {
  ({ pipeline, assembly } = await synthesise(FLAGS, { nag: true }));
});

it('attaches its policies in the stack, so that a destroy can detach them', () => {
  const rolesOf = (name) => only(pipeline, 'AWS::IAM::ManagedPolicy', name).Properties.Roles;
  expect(['Forwarder', 'Analyst', 'Maintainer'].map(rolesOf)).toEqual([['host'], ['quants', 'ops'], ['ops']]);
});

it('runs the set-up again on request, after the grants, and does not wait an hour for it', () => {
  const { Properties, DependsOn } = only(pipeline, 'AWS::CloudFormation::CustomResource');
  expect([Properties.Again, Number(Properties.ServiceTimeout)]).toEqual(['today', 960]);
  const grants = resourcesOf(pipeline, 'AWS::LakeFormation::PrincipalPermissions').map(([id]) => id);
  expect(DependsOn).toEqual(expect.arrayContaining(grants));
});

it('grants each role in Lake Formation what IAM lets it do in Glue, and no more', () => {
  const grants = readable(
    propertiesOf(pipeline, 'AWS::LakeFormation::PrincipalPermissions').filter(
      (each) => !each.Principal.DataLakePrincipalIdentifier['Fn::Sub'],
    ),
  );
  const granted = (who, database) =>
    grants
      .filter(({ Principal }) => Principal.DataLakePrincipalIdentifier.includes(who))
      .filter(({ Resource }) => (Resource.Table?.DatabaseName ?? Resource.Database.Name) === database)
      .flatMap(({ Permissions }) => Permissions);
  expect(granted('role/quants', 'ember')).toEqual(['DESCRIBE', 'SELECT']);
  expect(granted('Setup', 'ember_warehouse')).toContain('CREATE_TABLE');
  for (const who of ['Loadersicebergfolded', 'Optimizer', 'role/ops']) expect(granted(who, 'ember')).toContain('ALTER');
  expect(granted('Loadersjson', 'ember')).not.toContain('ALTER');
  for (const who of ['role/host', 'Ingest']) expect(granted(who, 'ember')).toEqual([]);
});

it.each([
  ['Role', 'Loadersicebergfolded', true],
  ['Role', 'Setup', true],
  ['ManagedPolicy', 'Analyst', true],
  ['ManagedPolicy', 'Forwarder', false],
  ['Role', 'Ingest', false],
])("lets the %s %s use the catalog's key: %s", (type, who, expected) => {
  const statements = readable(statementsOf(pipeline, logicalIdOf(pipeline, `AWS::IAM::${type}`, who)));
  expect(isAllowed(statements, { action: 'kms:Decrypt', resource: CATALOG_KEY })).toBe(expected);
});

it.each([
  [1, 5],
  [4, 11],
])('loads three formats from %i shards with at most %i concurrent executions', (shards, executions) => {
  const groups = loaderGroups(withLedgers(loadersFor(FORMAT_NAMES)), shards);
  expect([shards + groups.size + 1, [...groups.values()].flat().length]).toEqual([executions, 9]);
});

it('says in which steps a stream gets to its shards', () => {
  const notes = assembly.stacks.flatMap(({ messages }) => messages.map(({ entry }) => entry.data));
  expect(notes).toContainEqual(expect.stringContaining('From 1, deploy with shards=2, then shards=4.'));
});

it.each([
  [{ transitions: 'STANDARD:30' }, 'cannot move objects to STANDARD'],
  [{ transitions: 'REDUCED_REDUNDANCY:30' }, 'cannot move objects to REDUCED_REDUNDANCY'],
  [{ transitions: 'GLACIER_IR:30,STANDARD_IA:60' }, 'cannot follow STANDARD_IA'],
  [{ analystRole: 'arn:aws:iam::123456789012:role/a' }, 'not their ARNs'],
])('refuses %j, which AWS would refuse only during the deployment', (flags, message) =>
  expect(buildApp(flags)).rejects.toThrow(message),
);
