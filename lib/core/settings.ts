import type { TableName } from './model/columns.js';
import type { Filter } from './model/message-types.js';

export const FORMAT_NAMES = ['json', 'parquet', 'iceberg'] as const;
export type FormatName = (typeof FORMAT_NAMES)[number];

/** How many sequence numbers may be missing between two files before the gap needs `--accept-gap`. */
export const DEFAULT_MAX_GAP = 100;

/** What names one of several warehouses that are read together. */
export const INSTANCE_NAME = /^[\p{L}\p{N}][\p{L}\p{N}_.-]{0,63}$/u;
export const INSTANCE_NAME_RULE =
  'The name of an instance has up to 64 letters, digits, dots, hyphens and underscores.';

export const COMPRESSIONS = ['GZIP', 'ZSTD', 'UNCOMPRESSED'] as const;
export type Compression = (typeof COMPRESSIONS)[number];

/** A secret as it was configured: the text itself, or a reference to where it is kept. */
export type Secret = string;

/** How to reach S3. What is absent comes from the SDK's default chain. */
export interface S3Access {
  readonly region?: string;
  readonly endpoint?: string;
  readonly pathStyle?: boolean;
  readonly accessKey?: Secret;
  readonly secretKey?: Secret;
  /** Only beside keys that a catalog has lent. */
  readonly sessionToken?: string;
}

export interface RestCatalogSettings {
  readonly kind: 'rest';
  readonly uri: string;
  /** As the catalog names it: a name, an ARN or a location. */
  readonly warehouse?: string;
  readonly token?: Secret;
  /** `ID:SECRET`, for OAuth2. */
  readonly credential?: Secret;
  /** For SigV4. Default: the loader's keys. */
  readonly accessKey?: Secret;
  readonly secretKey?: Secret;
}

export type CatalogSettings =
  /** `metadata/vN.metadata.json` and `version-hint.text`, beside the data. */
  | { readonly kind: 'embedded' }
  | { readonly kind: 'glue' }
  | RestCatalogSettings
  | { readonly kind: 'jdbc'; readonly uri: string; readonly user?: Secret; readonly password?: Secret };

/** Whether the tables lie in a table bucket, through its own endpoint or through Glue's. */
export const isS3Tables = (catalog: CatalogSettings | undefined): boolean =>
  catalog?.kind === 'rest' && /:s3tables:|(^|:)s3tablescatalog\//.test(catalog.warehouse ?? '');

export interface IcebergSettings {
  readonly catalog: CatalogSettings;
  readonly catalogName: string;
  readonly namespace: string;
  readonly tableName: string;
  readonly properties: Readonly<Record<string, string>>;
}

/** One table in one format. */
export interface LoaderSettings {
  /** Names its checkpoint: lower-case letters, digits and hyphens. */
  readonly id: string;
  readonly table: TableName;
  readonly format: FormatName;
  /**
   * A folder or an `s3://` prefix. For JSON and Parquet it holds the `term=` folders; for Iceberg it is the catalog's
   * warehouse root, unless a REST catalog chooses the place. A relative one lies under the warehouse.
   */
  readonly location: string;
  /** For `messages`, and for the ledger that describes them. */
  readonly filter?: Filter;
  /** Where a new loader begins: at the start of every term, or after what the warehouse has seen so far. */
  readonly start: 'beginning' | 'now';
  readonly commitPeriodMs: number;
  readonly minBatchSize: number;
  /** 0 means no limit. */
  readonly maxBatchSize: number;
  readonly storageClass?: string;
  /** For Parquet and Iceberg. */
  readonly compression: Compression;
  readonly s3?: S3Access;
  /** Present exactly when the format is Iceberg. */
  readonly iceberg?: IcebergSettings;
}

export const DEFAULT_ICEBERG_SETTINGS = { catalogName: 'ember', namespace: 'ember', properties: {} } as const;

/** The loader for a table and format when nothing else is said. */
export function defaultLoader(table: TableName, format: FormatName): LoaderSettings {
  const plain = {
    id: `${table}-${format}`,
    table,
    format,
    start: 'beginning',
    commitPeriodMs: 5_000,
    minBatchSize: 0,
    maxBatchSize: 0,
    compression: 'GZIP',
  } as const;
  if (format === 'json') return { ...plain, location: table };
  if (format === 'parquet') return { ...plain, location: `parquet/${table}` };
  return {
    ...plain,
    location: 'iceberg',
    commitPeriodMs: 600_000,
    maxBatchSize: 64 * 1024,
    iceberg: { ...DEFAULT_ICEBERG_SETTINGS, catalog: { kind: 'embedded' }, tableName: table },
  };
}

/** One `warehouse.<id>` section of an `ember.conf`. Its folders are absolute, and its secrets are as configured. */
export interface UnitSettings {
  readonly id: string;
  /** Whether to keep following the journal. */
  readonly live: boolean;
  readonly loaders: readonly LoaderSettings[];
  /** The folder or `s3://` prefix under whose `_state/` the state lives. Only a unit with a stack may lack one. */
  readonly warehouse?: string;
  /** How to reach the warehouse. */
  readonly s3?: S3Access;
  /** Empty if the unit names none. */
  readonly journal: readonly string[];
  readonly term?: number;
  readonly maxGap?: number;
  readonly offsetsFile?: string;
  /** With a stream or a stack, the unit forwards and loads nothing itself. */
  readonly stream?: string;
  readonly stack?: string;
  readonly region?: string;
  /** Where the state lives, if not under the warehouse. */
  readonly state?: string;
}
