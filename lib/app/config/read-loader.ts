import type { TableName } from '../../core/model/columns.js';
import { FILTER_NAMES, type Filter } from '../../core/model/message-types.js';
import {
  COMPRESSIONS,
  defaultLoader,
  type FormatName,
  type IcebergSettings,
  type LoaderSettings,
  type S3Access,
} from '../../core/settings.js';
import { readLocation } from './locations.js';
import { ACCESS_KEYS, readAccess, withoutAbsent } from './read-access.js';
import { ICEBERG_KEYS, readIceberg } from './read-iceberg.js';
import type { Section } from './section.js';
import { STORAGE_CLASSES, storageClassProblem } from './storage-class.js';

/** What a unit gives to each of its loaders. */
interface UnitContext {
  readonly file: string;
  readonly id: string;
  readonly commitPeriodMs?: number;
  readonly s3?: S3Access;
}

/** A loader that has no id yet, and whose location is still relative to its root. */
export interface ConfiguredLoader {
  readonly settings: LoaderSettings;
  /** Its bucket, folder or Iceberg warehouse. Absent if it names none. */
  readonly root?: string;
  readonly prefix?: string;
  readonly chosenId?: string;
  /** Its key, where the loaders are the fields of an object. */
  readonly name?: string;
  readonly section: Section;
}

const COMMON_KEYS = [
  ...ACCESS_KEYS,
  'format',
  'compression',
  'minBatchSize',
  'maxBatchSize',
  'storageClass',
  'allowArchiveStorageClass',
  'start',
];
const PLAIN_KEYS = ['bucket', 'folder', 'prefix'];
const STORAGE_CLASS_PROPERTY = 's3.write.storage-class';

/** Names that Ember's manual uses in its prose, but not in its settings. */
const PROSE_NAMES: readonly [string, string][] = [
  ['batchLimit', "Did you mean maxBatchSize, in a loader's settings?"],
  ['commitLimit', "Did you mean maxBatchSize, in a loader's settings?"],
  ['batchPeriod', 'Did you mean commitPeriod, in the unit?'],
];

const adviceFor = (keys: readonly string[], advice: string) => keys.map((key) => [key, advice] as const);

export const LOADER_KEY_ADVICE = new Map([
  ...PROSE_NAMES,
  ...adviceFor([...COMMON_KEYS, ...PLAIN_KEYS, ...ICEBERG_KEYS], "It belongs in a loader's loader.settings."),
  ...adviceFor(['commitPeriod', 'live', 'journal', 'stream', 'stack'], 'It belongs in the unit, beside the loaders.'),
  ['inclusion', 'It belongs in filter.settings.'],
  ['storeActiveOrders', 'Take it out: the view open_orders always has the orders that are active.'],
]);

const SETTINGS_ADVICE = new Map([
  ...LOADER_KEY_ADVICE,
  ...adviceFor(PLAIN_KEYS, 'It is for JSON and Parquet. An Iceberg loader takes warehouse = "s3://bucket/path".'),
  ...adviceFor(ICEBERG_KEYS, 'It is for Iceberg. A JSON or Parquet loader takes bucket or folder.'),
  ['endpoint', 'Did you mean s3Endpoint?'],
  ['pathStyle', 'Did you mean s3PathStyleAccess?'],
]);

function readFormat(settings: Section, unitId: string): FormatName {
  const format = settings.choice('format', ['JSON', 'PARQUET', 'ICEBERG']);
  if (format) return format.toLowerCase() as FormatName;
  if (PLAIN_KEYS.some((key) => settings.has(key))) return 'json';
  return unitId === 'iceberg' || ICEBERG_KEYS.some((key) => settings.has(key)) ? 'iceberg' : 'json';
}

function readFilter(section: Section, table: TableName): Filter | undefined {
  const settings = section.section('filter').allow(['settings', 'factory'], LOADER_KEY_ADVICE).section('settings');
  const filter = settings.allow(['inclusion']).choice('inclusion', FILTER_NAMES);
  if (filter && table === 'orders') throw settings.error('inclusion', 'applies to messages only.');
  return filter;
}

function readStorageClass(settings: Section, iceberg: IcebergSettings | undefined): string | undefined {
  const allowed = settings.boolean('allowArchiveStorageClass');
  const storageClass = settings.choice('storageClass', STORAGE_CLASSES);
  const inEffect = storageClass ?? iceberg?.properties[STORAGE_CLASS_PROPERTY];
  const problem = inEffect && storageClassProblem(inEffect, allowed);
  if (!problem) return storageClass;
  const [key, subject] = storageClass ? ['storageClass', ''] : ['properties', `has a ${STORAGE_CLASS_PROPERTY} that `];
  throw settings.error(key, `${subject}${problem}.`, 'If you mean it, add allowArchiveStorageClass = true.');
}

function readRoot(settings: Section, iceberg: IcebergSettings | undefined, file: string): string | undefined {
  // A REST catalog's warehouse may be a mere name.
  if (iceberg?.catalog.kind === 'rest' && !settings.text('warehouse')?.startsWith('s3://')) return undefined;
  if (iceberg) return readLocation(settings, 'warehouse', file);
  const bucket = settings.matching('bucket', 'a name alone, with no s3:// and no path (that is prefix)', /^[^/]+$/);
  if (bucket === undefined) return readLocation(settings, 'folder', file);
  if (settings.has('folder')) throw settings.error('folder', 'cannot stand beside bucket.', 'Set one of them to null.');
  return readLocation(settings, 'bucket', file, `s3://${bucket}`);
}

function readPrefix(settings: Section): string | undefined {
  return settings.parsed('prefix', 'a path such as "desk/emea", with no empty, ".", ".." or "_state" part', (text) => {
    const parts = text.replace(/^\/|\/$/g, '').split('/');
    return parts.some((part) => /^(\.{0,2}|_state)$/.test(part)) ? undefined : parts.join('/');
  });
}

function readLoader(section: Section, table: TableName, unit: UnitContext): ConfiguredLoader {
  section.allow(['loader', 'filter', 'id'], LOADER_KEY_ADVICE);
  // `factory` names a Java class of Ember's.
  const settings = section.section('loader').allow(['settings', 'factory'], LOADER_KEY_ADVICE).section('settings');
  const format = readFormat(settings, unit.id);
  settings.allow([...COMMON_KEYS, ...(format === 'iceberg' ? ICEBERG_KEYS : PLAIN_KEYS)], SETTINGS_ADVICE);

  const { iceberg, access } = format === 'iceberg' ? readIceberg(settings, table) : { iceberg: undefined, access: {} };
  const loader: LoaderSettings = {
    ...defaultLoader(table, format),
    ...withoutAbsent({
      filter: readFilter(section, table),
      start: settings.choice('start', ['beginning', 'now']),
      commitPeriodMs: unit.commitPeriodMs,
      minBatchSize: settings.count('minBatchSize'),
      maxBatchSize: settings.count('maxBatchSize'),
      storageClass: readStorageClass(settings, iceberg),
      compression: settings.choice('compression', format === 'json' ? ['GZIP'] : COMPRESSIONS),
      s3: readAccess(settings, { ...unit.s3, ...access }),
      iceberg,
    } as Partial<LoaderSettings>),
  };
  if (iceberg && loader.maxBatchSize === 0) throw settings.error('maxBatchSize', 'must be greater than zero.');
  if (loader.maxBatchSize > 0 && loader.minBatchSize > loader.maxBatchSize) {
    throw settings.error('minBatchSize', `is above maxBatchSize, which is ${loader.maxBatchSize}.`);
  }
  return {
    settings: loader,
    root: readRoot(settings, iceberg, unit.file),
    prefix: readPrefix(settings),
    chosenId: section.matching('id', 'at most 64 lower-case letters, digits and hyphens', /^[a-z0-9][a-z0-9-]{0,63}$/),
    section: settings,
  };
}

/** A table's loaders may be a list, one loader, or an object of named loaders. */
export function readLoaders(unitSection: Section, table: TableName, unit: UnitContext): ConfiguredLoader[] {
  const isLoader = (section: Section) => section.keys().some((key) => ['loader', 'filter'].includes(key));
  const group = unitSection.kindOf(table) === 'object' ? unitSection.section(table) : undefined;
  const names = group?.keys().filter((name) => group.has(name)) ?? [];
  const isNamed = (name: string) => group?.kindOf(name) === 'object' && isLoader(group.section(name));
  if (!group || isLoader(group) || !(names.length === 0 || names.some(isNamed))) {
    return unitSection.sections(table).map((section) => readLoader(section, table, unit));
  }
  group.allow(group.keys());
  // Numbered keys are HOCON's other way to write a list.
  return names.map((name) => ({
    ...readLoader(group.section(name), table, unit),
    name: /^\d+$/.test(name) ? undefined : name,
  }));
}
