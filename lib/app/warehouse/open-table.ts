import { lacksCompressor } from '../../core/loader-compression.js';
import { TABLES } from '../../core/model/columns.js';
import type { LoaderSettings } from '../../core/settings.js';
import { subStore } from '../../core/store/sub-store.js';
import type { FileFormat } from '../../tables/format.js';
import { jsonFormat } from '../../tables/json-format.js';
import { ObjectTable } from '../../tables/plain-table.js';
import type { Table } from '../../tables/table.js';
import { resolveLoaderSecrets } from '../config/secrets.js';
import { absoluteLocation } from './locations.js';
import { openStore } from './open-store.js';
import type { TableContext } from './table-context.js';

async function plainFormat({ format, table, compression }: LoaderSettings): Promise<FileFormat> {
  if (format === 'json') return jsonFormat;
  const { parquetFormat } = await import('../../tables/parquet/parquet-format.js');
  return parquetFormat({ schema: TABLES[table], compression, flavour: { kind: 'plain' } });
}

/** Opens a loader's table, and creates nothing. */
export async function openTable(configured: LoaderSettings, context: TableContext): Promise<Table> {
  // A digest is of the rows, and each file names its own codec. So any Node can mend any table.
  const compression = lacksCompressor(configured) ? 'GZIP' : configured.compression;
  const settings = await resolveLoaderSecrets({ ...configured, compression });
  const location = absoluteLocation(settings.location, context.warehouseLocation);
  if (settings.format === 'iceberg') {
    const { openIcebergTable } = await import('./open-iceberg.js');
    return openIcebergTable({ ...settings, location }, context);
  }
  // Through the warehouse's own store, a folder's half-written files lie outside the table.
  const store =
    location === settings.location
      ? await openStore(location, settings.s3)
      : subStore(await openStore(context.warehouseLocation, settings.s3), settings.location);
  const { storageClass } = settings;
  return new ObjectTable(store, await plainFormat(settings), {
    storageClass,
    partitions: context.partitions,
    clock: context.clock,
  });
}
