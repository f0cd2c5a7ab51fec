/** What Athena's optimizer or an administrator does to an Iceberg table. Each act is one step, so it meets no fault. */

import { TABLES } from '../../../lib/core/model/columns.js';
import { FileIo } from '../../../lib/tables/iceberg/file-io.js';
import { describeDataFile } from '../../../lib/tables/iceberg/manifests/data-file.js';
import { encodeManifest, STATUS, summarize } from '../../../lib/tables/iceberg/manifests/manifest.js';
import { encodeManifestList } from '../../../lib/tables/iceberg/manifests/manifest-list.js';
import { matchLayout } from '../../../lib/tables/iceberg/metadata/layout.js';
import { parquetFormat } from '../../../lib/tables/parquet/parquet-format.js';
import { catalogOn } from '../../fakes/catalog-tables.js';
import { toLines } from '../../support/messages.js';
import { currentOf } from '../checks/iceberg-reader.js';
import { demand, type World } from '../world.js';
import type { Deployment } from './deployment.js';

const asHead = (id) => ({ 'current-snapshot-id': id, refs: { main: { 'snapshot-id': id, type: 'branch' } } });

/** Commits what `change` gives, if the table has a snapshot and `change` gives anything. */
async function edit(world: World, { iceberg, store, glue, settings, check, outsideCommits }: Deployment, change) {
  const location = iceberg!.locate();
  const metadata = location && iceberg!.metadata(location);
  const changes = metadata && currentOf(metadata) && (await change(metadata, currentOf(metadata)));
  if (!changes) return false;
  const catalog = catalogOn(store, { glue, table: settings.table, random: world.random });
  demand(await catalog.commit(location, { ...metadata, ...changes }), () => 'The other engine could not commit.');
  outsideCommits.made++;
  check.refresh();
  return true;
}

async function rewriteFiles(world: World, { iceberg, check, settings, store }: Deployment, metadata, head) {
  const schema = TABLES[settings.table];
  const layout = matchLayout(schema, metadata, settings.table);
  const flavour = { kind: 'iceberg', fieldIds: layout.fieldIds } as const;
  const rows = iceberg!.scan(head).files.flatMap(({ file_path }) => check.rowsIn(file_path));
  const partitionOf = ({ term, hour }) => `${term} ${hour.slice(0, 10)}`;
  const files = [];
  for (const partition of new Set(rows.map(partitionOf))) {
    const encoder = parquetFormat({ schema, compression: 'UNCOMPRESSED', flavour }).createEncoder();
    await encoder.add({ lines: toLines(rows.filter((row) => partitionOf(row) === partition).map(({ text }) => text)) });
    const encoded = await encoder.finish();
    const [term, date] = partition.split(' ');
    const location = `${metadata.location}/data/compacted-${world.dice.uuid()}.parquet`;
    await new FileIo(store).write(location, encoded.body);
    files.push(describeDataFile(encoded, { location, term: Number(term), date }, layout));
  }
  return { files, layout };
}

/** Rewrites each partition as one file, in a snapshot that knows nothing of Ember. */
export async function compact(world: World, deployment: Deployment) {
  const io = new FileIo(deployment.store);
  const isDone = await edit(world, deployment, async (metadata, head) => {
    const { files, layout } = await rewriteFiles(world, deployment, metadata, head);
    const number = metadata['last-sequence-number'] + 1;
    const name = `${metadata.location}/metadata/other-${world.dice.uuid()}`;
    const snapshot = {
      'snapshot-id': number,
      'parent-snapshot-id': head['snapshot-id'],
      'sequence-number': number,
      'timestamp-ms': metadata['last-updated-ms'],
      'manifest-list': `${name}-list.avro`,
      summary: { operation: 'replace' },
    };
    const added = { status: STATUS.added, snapshot_id: number, sequence_number: null, file_sequence_number: null };
    const entries = files.map((data_file) => ({ ...added, data_file }));
    const body = await encodeManifest(entries, layout);
    const manifest = { manifest_path: `${name}.avro`, manifest_length: body.length, added_snapshot_id: number };
    await io.write(manifest.manifest_path, body);
    const listed = { ...manifest, ...summarize(entries, layout.spec, number) };
    await io.write(snapshot['manifest-list'], await encodeManifestList([listed], snapshot));
    return { 'last-sequence-number': number, snapshots: [...metadata.snapshots, snapshot], ...asHead(number) };
  });
  if (isDone) world.faults.count('outside compaction');
}

/** Expires every snapshot but the current one, and deletes the files that only they name. */
export async function expire(world: World, deployment: Deployment) {
  const { iceberg, store } = deployment;
  let unused = [];
  const isDone = await edit(world, deployment, ({ snapshots }, head) => {
    const { named } = iceberg!.scan(head);
    unused = snapshots.flatMap((each) => iceberg!.scan(each).named).filter((file) => !named.includes(file));
    return snapshots.length > 1 && { snapshots: [head], 'snapshot-log': [] };
  });
  if (!isDone) return;
  await store.delete(unused.map(iceberg!.keyOf));
  world.faults.count('outside expiry');
}

export async function rollBack(world: World, deployment: Deployment) {
  deployment.check.mayShrink = true;
  const isDone = await edit(world, deployment, ({ snapshots }, head) => {
    const parentOf = (child) => snapshots.find((each) => each['snapshot-id'] === child['parent-snapshot-id']);
    const ancestors = [];
    for (let at = parentOf(head); at; at = parentOf(at)) ancestors.push(at);
    return ancestors.length > 0 && asHead(world.dice.pick(ancestors)['snapshot-id']);
  });
  deployment.check.mayShrink = false;
  if (isDone) world.faults.count('outside rollback');
}
