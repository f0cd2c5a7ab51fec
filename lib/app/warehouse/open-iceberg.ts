import { UsageError } from '../../core/errors.js';
import { TABLES } from '../../core/model/columns.js';
import { entryOf } from '../../core/runtime/collections.js';
import type { IcebergSettings, LoaderSettings } from '../../core/settings.js';
import type { Store } from '../../core/store/store.js';
import { EmbeddedCatalog } from '../../tables/iceberg/catalogs/embedded-catalog.js';
import { parseJdbcUri } from '../../tables/iceberg/catalogs/jdbc-uri.js';
import { LocalCatalog } from '../../tables/iceberg/catalogs/local-catalog.js';
import { type MetadataPointer, pointerCatalog } from '../../tables/iceberg/catalogs/pointer-catalog.js';
import { propertiesUnder } from '../../tables/iceberg/catalogs/rest-client.js';
import { FileIo, normalLocation } from '../../tables/iceberg/file-io.js';
import { IcebergTable } from '../../tables/iceberg/iceberg-table.js';
import type { TransactionalTable } from '../../tables/table.js';
import { openRestCatalog } from './open-rest-catalog.js';
import { openStore } from './open-store.js';
import type { TableContext } from './table-context.js';

/** Besides those that the configuration turns into settings. */
const KNOWN_PROPERTIES = [
  /^table-(default|override)\./,
  /^s3\.write\.storage-class$/,
  /^glue\.(id|endpoint|skip-archive|skip-name-validation)$/,
  /^jdbc\.(ssl|sslmode|sslrootcert|currentSchema)$/,
  /^(prefix|scope|audience|resource|oauth2-server-uri|header\..+)$/,
  /^rest\.(sigv4-enabled|auth\.type|signing-name|signing-region)$/,
];

const flag = (text: string | undefined) => (text === undefined ? undefined : text.toLowerCase() === 'true');

/** The names become folders. */
function checkNames({ namespace, tableName }: IcebergSettings): void {
  if ([...namespace.split('.'), tableName].every((name) => /^[^./\\\p{Cc}][^/\\\p{Cc}]*$/u.test(name))) return;
  throw new UsageError(`${JSON.stringify(`${namespace}.${tableName}`)} cannot name an Iceberg table.`, {
    remedy: 'In namespace and tableName, use no empty part, no slash and no leading dot.',
  });
}

async function openPointer(iceberg: IcebergSettings, warehouse: string, region?: string): Promise<MetadataPointer> {
  const { catalog, catalogName, namespace, tableName, properties } = iceberg;
  if (catalog.kind === 'jdbc') {
    const { user, password } = catalog;
    const connection = {
      ...propertiesUnder('jdbc.', properties),
      ...(user && { user }),
      ...(password && { password }),
    };
    const { Postgres } = await import('../../tables/iceberg/catalogs/postgres.js');
    const { JdbcCatalog } = await import('../../tables/iceberg/catalogs/jdbc-catalog.js');
    const database = new Postgres(parseJdbcUri(catalog.uri, connection));
    return new JdbcCatalog(database, { warehouse, catalogName, namespace, tableName });
  }
  const { GlueClient } = await import('@aws-sdk/client-glue');
  const { clientConfig } = await import('../../aws/clients.js');
  const { GlueCatalog } = await import('../../aws/glue/catalog.js');
  // As in Ember, the loader's keys and endpoint are for S3 alone: Glue always uses the default credential chain.
  const client = new GlueClient(clientConfig({ region, endpoint: properties['glue.endpoint'] }));
  return new GlueCatalog(client, {
    ...{ warehouse, namespace, tableName },
    catalogId: properties['glue.id'],
    skipArchive: flag(properties['glue.skip-archive']),
    skipNameValidation: flag(properties['glue.skip-name-validation']),
  });
}

async function openLocalCatalog(
  { location, s3: access }: LoaderSettings,
  iceberg: IcebergSettings,
  { clock, random }: Pick<TableContext, 'clock' | 'random'>,
): Promise<{ catalog: LocalCatalog; io: FileIo }> {
  const store = await openStore(normalLocation(location), access);
  const others = new Map<string, Promise<Store>>();
  const io = new FileIo(store, (root) => entryOf(others, root, () => openStore(root, access)));
  const files =
    iceberg.catalog.kind === 'embedded'
      ? new EmbeddedCatalog(store, iceberg.namespace, iceberg.tableName)
      : pointerCatalog(await openPointer(iceberg, store.location, access?.region), io, random);
  return { catalog: new LocalCatalog(files, { io, clock, random }), io };
}

/** It writes nothing. `settings.location` is absolute, and the secrets are resolved. */
export async function openIcebergTable(
  settings: LoaderSettings,
  { clock, random, log }: Omit<TableContext, 'warehouseLocation'>,
): Promise<TransactionalTable> {
  const iceberg = settings.iceberg!;
  const { properties } = iceberg;
  checkNames(iceberg);
  const ignored = Object.keys(properties).filter((name) => !KNOWN_PROPERTIES.some((known) => known.test(name)));
  if (ignored.length > 0) log.warn(`${settings.id}: these catalog properties have no effect: ${ignored.join(', ')}.`);

  const { catalog, io } =
    iceberg.catalog.kind === 'rest'
      ? await openRestCatalog(iceberg, iceberg.catalog, { access: settings.s3, clock })
      : await openLocalCatalog(settings, iceberg, { clock, random });
  return new IcebergTable({
    ...{ catalog, io, clock, random, log },
    schema: TABLES[settings.table],
    compression: settings.compression,
    storageClass: settings.storageClass ?? properties['s3.write.storage-class'],
    tableProperties: {
      ...propertiesUnder('table-default.', properties),
      ...propertiesUnder('table-override.', properties),
    },
  });
}
