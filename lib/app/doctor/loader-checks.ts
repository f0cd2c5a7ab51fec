import { WarehouseError } from '../../core/errors.js';
import { assertCompressor } from '../../core/loader-compression.js';
import type { LoaderSettings } from '../../core/settings.js';
import { ADOPT_REMEDY } from '../../pipeline/loader/commit.js';
import { assertSameTable, listCheckpoints } from '../../pipeline/loader/registry.js';
import { CheckpointFile } from '../../pipeline/state/checkpoint.js';
import { resolveLoaderSecrets } from '../config/secrets.js';
import { absoluteLocation } from '../warehouse/locations.js';
import { openStore } from '../warehouse/open-store.js';
import type { Warehouse } from '../warehouse/warehouse.js';
import { type Checkup, ok, type Verdict } from './checkup.js';
import { checkConditionalWrites, checkTableWrites } from './write-checks.js';

async function firstFileOf(warehouse: Warehouse, settings: LoaderSettings): Promise<string | undefined> {
  const table = await warehouse.openTable(settings);
  try {
    // No Iceberg table has a term 0, so this reads the catalog and the metadata but passes over the manifests.
    for await (const file of table.files(table.kind === 'plain' ? {} : { term: 0 })) return file.location;
    return undefined;
  } finally {
    await table.close();
  }
}

async function checkTable(warehouse: Warehouse, settings: LoaderSettings): Promise<Verdict> {
  // A stack's functions bring their own Node.
  if (!warehouse.stack) assertCompressor(settings);
  const checkpoint = (await CheckpointFile.open(warehouse.state, settings.id))?.value;
  if (checkpoint && !checkpoint.removed) assertSameTable(checkpoint.settings, settings);
  const firstFile = await firstFileOf(warehouse, settings);
  if (firstFile && !settings.iceberg && (!checkpoint || checkpoint.awaitsAdoption)) {
    throw new WarehouseError(`There is no checkpoint for the objects in this table, such as ${firstFile}.`, {
      remedy: ADOPT_REMEDY,
    });
  }
  const { s3 } = await resolveLoaderSecrets(settings);
  const location = absoluteLocation(settings.location, warehouse.location);
  const store = await openStore(location, { region: warehouse.stack?.region, ...s3 });
  return checkTableWrites(store, { needsDelete: settings.iceberg !== undefined });
}

async function checkIcebergCatalog(warehouse: Warehouse, settings: LoaderSettings): Promise<Verdict> {
  await firstFileOf(warehouse, settings);
  const { catalog, namespace, tableName } = settings.iceberg!;
  return ok(`The ${catalog.kind} catalog answers a look-up of ${namespace}.${tableName}.`);
}

async function checkGlueTable({ stack }: Warehouse, settings: LoaderSettings): Promise<Verdict> {
  const { glueTableOf } = await import('../../aws/stack-tables.js');
  const { describeTable, droppedTableError, getTable } = await import('../../aws/glue/ensure-table.js');
  const { glue, table } = glueTableOf(stack!, settings);
  if (await getTable(glue, table)) return ok(`Glue has the table ${describeTable(table)}.`);
  throw droppedTableError(table);
}

async function loadersOf({ declaredLoaders, state }: Warehouse): Promise<readonly LoaderSettings[]> {
  return declaredLoaders ?? (await listCheckpoints(state)).map(({ settings }) => settings);
}

/** What loading needs beyond forwarding: the state, and each loader's catalog and table. */
export async function checkLoaders(checkup: Checkup, warehouse: Warehouse): Promise<void> {
  await checkup.check('conditional writes', () => checkConditionalWrites(warehouse.state));
  const loaders = await checkup.obtain(
    'loaders',
    () => loadersOf(warehouse),
    (found) => found.map(({ id }) => id).join(', ') || 'None is registered yet.',
  );
  for (const settings of loaders ?? []) {
    const catalog = `catalog of ${settings.id}`;
    if (settings.iceberg) {
      if (!(await checkup.check(catalog, () => checkIcebergCatalog(warehouse, settings)))) continue;
      // Only a commit shows whether a REST catalog lets us write.
      if (settings.iceberg.catalog.kind === 'rest') continue;
    } else if (warehouse.stack?.databases[settings.format]) {
      await checkup.check(catalog, () => checkGlueTable(warehouse, settings));
    }
    await checkup.check(`table of ${settings.id}`, () => checkTable(warehouse, settings));
  }
}
