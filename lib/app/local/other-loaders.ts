import { describeError, WarehouseError } from '../../core/errors.js';
import type { Log } from '../../core/runtime/log.js';
import type { LoaderSettings } from '../../core/settings.js';
import type { LoaderTable } from '../../pipeline/loader/context.js';
import { firstObjectOf, listCheckpoints } from '../../pipeline/loader/registry.js';
import type { Checkpoint } from '../../pipeline/state/checkpoint.js';
import type { Table } from '../../tables/table.js';
import { absoluteLocation } from '../warehouse/locations.js';
import type { Warehouse } from '../warehouse/warehouse.js';

/** A folder of another host opens without an error here, so the table must also show its rows. */
async function assertReached(table: Table, checkpoint: Checkpoint, warehouseLocation: string): Promise<void> {
  const { location } = checkpoint.settings;
  const isEmpty = table.kind === 'plain' ? !(await firstObjectOf(table)) : (await table.peekPositions()).size === 0;
  const isApart = absoluteLocation(location, warehouseLocation) === location;
  // Only an unfiltered table with a row for each message is sure to have rows by now.
  const { table: name, filter } = checkpoint.settings;
  const hasCommitted = Object.values(checkpoint.terms).some(
    ({ highestKey, last }) => highestKey ?? (name !== 'orders' && !filter && last),
  );
  if (isEmpty && isApart && hasCommitted) {
    throw new WarehouseError(`Its rows are not in ${location}.`);
  }
}

/** Opens the registered loaders beside those that were chosen, and warns of each that cannot run here. */
export async function openOtherLoaders(
  warehouse: Warehouse,
  chosen: readonly LoaderSettings[],
  log: Log,
): Promise<LoaderTable[]> {
  const opened: LoaderTable[] = [];
  for (const checkpoint of await listCheckpoints(warehouse.state)) {
    const { settings, awaitsAdoption } = checkpoint;
    if (awaitsAdoption || chosen.some(({ id }) => id === settings.id)) continue;
    let table: Table | undefined;
    try {
      table = await warehouse.openTable(settings);
      await assertReached(table, checkpoint, warehouse.location);
      opened.push({ settings, table });
    } catch (error) {
      await table?.close();
      log.warn(`The table of ${settings.id} cannot be reached from here. ${describeError(error)}`);
    }
  }
  return opened;
}
