import { join } from 'node:path';
import { DuckDBInstance, ResultReturnType } from '@duckdb/node-api';
import type { Period } from '../../../archive/reading/period.js';
import { TransientError, WarehouseError } from '../../../core/errors.js';
import { addressLimitBytes, usableCores } from '../../../core/runtime/address-limit.js';
import type { Log } from '../../../core/runtime/log.js';
import { TemporaryPath } from '../../temporary.js';
import { ObjectCache, ObjectGoneError } from '../object-cache.js';
import type { QueryResult, Row } from '../result.js';
import { BucketFiles } from './bucket-files.js';
import { defineCatalog, type LocalInstance } from './catalog.js';
import { cellOf, kindOf } from './cells.js';
import { macrosFor } from './dialect/macros.js';
import { asSpelled } from './dialect/sql-tokens.js';
import { ATHENA_SETTINGS, fromAthena } from './dialect/translate.js';

/**
 * A decimal has 38 digits, and a product needs the places of both factors. So a query that overflows runs again with
 * the next type, and a plain one keeps every digit.
 */
const DECIMAL_TYPES = [
  { type: 'DECIMAL(38,20)', warning: undefined },
  { type: 'DECIMAL(38,12)', warning: 'To fit its arithmetic, this query reads prices and quantities to 12 places.' },
  { type: 'DOUBLE', warning: 'This query overflows exact decimals, so it reads prices and quantities as doubles.' },
];
const DECIMAL_OVERFLOW = /^(Out of Range|Conversion) Error:.*DECIMAL/;

/** A revision has replaced a file since it was listed. */
const FILE_GONE = /^IO Error: (No files found that match|Cannot open file .*No such file)/;
const MAX_LISTINGS = 10;

function explain(error: unknown): WarehouseError {
  if (error instanceof WarehouseError) return error;
  if (FILE_GONE.test((error as Error).message)) {
    const remedy =
      'If the table is being compacted or repaired, run the query again. If not, run `ember-warehouse verify`.';
    return new TransientError((error as Error).message.split('\n')[0]!, { remedy, cause: error });
  }
  const message = (error as Error).message.replace(/^Failed to extract statements: /, '');
  const remedy = DECIMAL_OVERFLOW.test(message)
    ? 'Compute with CAST(… AS double).'
    : /^Catalog Error: Table/.test(message)
      ? 'SHOW TABLES lists the tables and views.'
      : undefined;
  // DuckDB's guess at a misspelled table cannot know those that the query did not name.
  return new WarehouseError(remedy ? message.split('\n')[0]! : message, { remedy, cause: error });
}

/** Runs as far as the first rows, where nearly every error shows. */
async function start(setup: string, sql: string, scratchFolder: string, signal?: AbortSignal) {
  const instance = await DuckDBInstance.create(':memory:', {
    autoinstall_known_extensions: 'false',
    autoload_known_extensions: 'false',
    temp_directory: join(scratchFolder, 'spill'),
    ...(addressLimitBytes && { threads: String(usableCores()) }),
  });
  const connection = await instance.connect();
  const interrupt = (): void => connection.interrupt();
  signal?.addEventListener('abort', interrupt);
  const close = (): void => {
    signal?.removeEventListener('abort', interrupt);
    connection.closeSync();
    instance.closeSync();
  };
  try {
    const { sql: translated, zoneOfColumn } = await fromAthena(connection, sql);
    await connection.run([...ATHENA_SETTINGS, ...macrosFor(`${setup} ${translated}`), setup].join(';\n'));
    signal?.throwIfAborted();
    const result = await connection.stream(translated);
    return { result, zones: result.columnNames().map(zoneOfColumn), firstChunk: await result.fetchChunk(), close };
  } catch (error) {
    close();
    throw error;
  }
}

interface FolderQueryOptions {
  readonly log: Log;
  readonly signal?: AbortSignal;
  /** Each table and view that has a `date` is limited to it. */
  readonly period?: Period;
  /** For tables in a bucket. */
  readonly cache?: ObjectCache;
  /** Called once the tables' files are no longer needed, however the query ends. */
  readonly onEnd?: () => Promise<void>;
}

/** Runs SQL on the tables of one format, in folders or buckets. Of several statements, the last gives the result. */
export async function queryFolder(
  sql: string,
  instances: readonly LocalInstance[],
  { log, signal, period = {}, cache, onEnd }: FolderQueryOptions,
): Promise<QueryResult> {
  const { path: scratchFolder, remove: removeScratch } = TemporaryPath.folder();
  const release = async (): Promise<void> => {
    removeScratch();
    await onEnd?.();
  };

  const bucket = new BucketFiles(cache ?? new ObjectCache(join(scratchFolder, 'objects'), Infinity), scratchFolder);

  /** Once a row has been given it is too late to fetch, so a query that may meet a stub is first run to its end. */
  async function startWhole(setup: string): ReturnType<typeof start> {
    const started = await start(setup, sql, scratchFolder, signal);
    if (!bucket.hasStubs) return started;
    const { result, firstChunk, close } = started;
    let rows = 0;
    try {
      for (let chunk = firstChunk; chunk?.rowCount; chunk = await result.fetchChunk()) rows += chunk.rowCount;
    } catch (error) {
      close();
      throw error;
    }
    if (rows === (firstChunk?.rowCount ?? 0)) return started;
    close();
    return start(setup, sql, scratchFolder, signal);
  }

  async function startWithFinestType(): ReturnType<typeof start> {
    const catalog = await defineCatalog(sql, instances, { period, bucket, scratchFolder });
    // Parquet holds 12 places.
    const finest = instances[0]?.tables[0]?.loader.format === 'json' ? 0 : 1;
    for (let index = finest; ; index++) {
      const { type, warning } = DECIMAL_TYPES[index]!;
      try {
        const started = await startWhole(catalog(type));
        if (index > finest) log.warn(warning!);
        return started;
      } catch (error) {
        if (index === DECIMAL_TYPES.length - 1 || !DECIMAL_OVERFLOW.test((error as Error).message)) throw error;
      }
    }
  }

  /** Until a row has been given, the query can begin again on the files that there are now. */
  async function startOnCurrentFiles(): ReturnType<typeof start> {
    for (let listings = 1; ; signal?.throwIfAborted()) {
      try {
        const started = await startWithFinestType().catch((error) => bucket.fetchFor(error));
        if (started) return started;
      } catch (error) {
        const isGone = error instanceof ObjectGoneError || FILE_GONE.test((error as Error).message);
        if (listings++ === MAX_LISTINGS || !isGone) throw error;
        bucket.listAgain();
      }
    }
  }

  const { result, zones, firstChunk, close } = await startOnCurrentFiles().catch(async (error: unknown) => {
    await release();
    throw explain(error);
  });
  const hasRows = result.returnType !== ResultReturnType.NOTHING;
  async function* batches(): AsyncIterable<Row[]> {
    try {
      for (let chunk = firstChunk; hasRows && chunk?.rowCount; chunk = await result.fetchChunk()) {
        yield chunk.getRows().map((row) => row.map((value, index) => cellOf(value, zones[index])));
        signal?.throwIfAborted();
      }
    } catch (error) {
      throw explain(error);
    } finally {
      result.closeSync();
      close();
      await release();
    }
  }
  const names = hasRows ? asSpelled(result.columnNames(), sql) : [];
  return {
    columns: names.map((name, index) => ({ name, kind: kindOf(result.columnTypeId(index)) })),
    batches: batches(),
  };
}
