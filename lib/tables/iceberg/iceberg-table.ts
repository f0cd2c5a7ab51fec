import pMap from 'p-map';
import { describeError, TransientError } from '../../core/errors.js';
import type { TableSchema } from '../../core/model/columns.js';
import { BackOff } from '../../core/runtime/back-off.js';
import type { Clock, Random } from '../../core/runtime/clock.js';
import type { Log } from '../../core/runtime/log.js';
import { awaitedLater } from '../../core/runtime/promises.js';
import type { Compression } from '../../core/settings.js';
import type { FieldIds, ParquetFile, ParquetFormat } from '../parquet/parquet-file.js';
import { parquetFormat } from '../parquet/parquet-format.js';
import type { Commit, FileSelection, Positions, Replacement, StoredFile, TransactionalTable } from '../table.js';
import type { Catalog } from './catalogs/catalog.js';
import { type FileIo, MissingFileError } from './file-io.js';
import { findRestartPoint } from './find-restart-point.js';
import { dataFileLocation, describeDataFile } from './manifests/data-file.js';
import { fieldIdProperties, idsOfNewTable, matchColumns } from './metadata/column-ids.js';
import { snapshotsToExpire, unsafeSnapshots } from './metadata/expiry.js';
import { historyWarnings } from './metadata/history-warnings.js';
import { matchLayout } from './metadata/layout.js';
import { tableDefinition } from './metadata/new-table.js';
import { nextMetadata } from './metadata/next-metadata.js';
import { OWN_RETENTION } from './metadata/retention.js';
import { addSnapshot, changeTo, removeSnapshots, type Update } from './metadata/table-change.js';
import type { Properties, Snapshot } from './metadata/table-metadata.js';
import { obsoleteFiles } from './obsolete-files.js';
import { PARALLEL_REQUESTS, PendingSnapshot, type WrittenSnapshot } from './pending-snapshot.js';
import { decodePrepared, encodePrepared, type PreparedFile } from './prepared-file.js';
import { planReplacement, revisionOf, revisionProperties } from './replacement.js';
import { advance, type RestartPoint, restartProperties, restartSummary } from './restart-point.js';
import { storedFiles } from './stored-files.js';
import type { TableVersion } from './table-version.js';
import { withCurrent } from './with-current.js';
import { definitionOf, fieldIdsKey, type WritableVersion } from './writable-version.js';

const MAX_COMMIT_ATTEMPTS = 8;
/** Each commit writes the list of all snapshots again, so a table with many of them takes fewer, larger commits. */
const CROWDED_WAIT_MS = 60_000;

type DataFile = Commit<ParquetFile>['files'][number];

interface IcebergTableOptions {
  readonly schema: TableSchema;
  readonly catalog: Catalog;
  readonly io: FileIo;
  readonly clock: Clock;
  readonly random: Random;
  readonly compression: Compression;
  /** For a table that we create. */
  readonly tableProperties?: Properties;
  readonly log: Log;
  /** For the data files. */
  readonly storageClass?: string;
}

const positionOf = (current: WritableVersion, term: number): number => current.point.terms.get(term)?.position ?? 0;
const positionsAt = ({ terms }: RestartPoint): Positions =>
  new Map([...terms].map(([term, { position }]) => [term, position]));

/** After such an error, a commit may or may not have happened. */
const isInconclusive = (error: unknown): boolean =>
  error instanceof TransientError || error instanceof MissingFileError;

export class IcebergTable implements TransactionalTable<ParquetFile> {
  readonly kind = 'transactional';
  readonly partitionedBy = 'day';
  private current: WritableVersion | undefined;
  /** The version that `positions` read last, for which files are being encoded. */
  private opened: WritableVersion | undefined;
  private writeFormat: { readonly key: string; readonly format: ParquetFormat } | undefined;

  constructor(private readonly options: IcebergTableOptions) {}

  /** The format has the table's own field ids once `positions` has run. */
  get format(): ParquetFormat {
    return this.writeFormat?.format ?? this.useFieldIds(idsOfNewTable(this.options.schema));
  }

  get batchWaitMs(): number {
    return (this.current?.version.metadata.snapshots?.length ?? 0) > OWN_RETENTION.minKept ? CROWDED_WAIT_MS : 0;
  }

  async positions(): Promise<Positions> {
    this.opened = await this.readCurrent();
    const { version, layout, point } = this.opened;
    await this.removeUnsafeSnapshots(version);
    this.useFieldIds(layout.fieldIds);
    return positionsAt(point);
  }

  async peekPositions(): Promise<Positions> {
    const { schema, catalog, log } = this.options;
    const point = await this.withCurrent((version) =>
      findRestartPoint(version, matchColumns(schema, version.metadata, catalog.tableName), log),
    );
    return point ? positionsAt(point) : new Map();
  }

  async warnings(): Promise<string[]> {
    const { tableName, maintainsTable } = this.options.catalog;
    return (await this.withCurrent(async ({ metadata }) => historyWarnings(metadata, tableName, maintainsTable))) ?? [];
  }

  async append(commit: Commit<ParquetFile>, expectedPosition: number, permission?: Promise<unknown>): Promise<boolean> {
    const { io, clock, random } = this.options;
    let current = await this.readCurrent();
    if (positionOf(current, commit.term) !== expectedPosition) return false;
    const first = current;
    if (commit.files.length > 0 && fieldIdsKey(first.layout.fieldIds) !== this.writeFormat?.key)
      throw this.redefinedError();
    const pending = new PendingSnapshot(io, random, first.layout);
    const files = commit.files.map((file) => this.describe(first, commit.term, file));
    await pending.add(
      files.map(({ file }) => file),
      first.version,
    );
    const writingData = pMap(files, ({ write }) => write(), { concurrency: PARALLEL_REQUESTS });
    const writingFiles = awaitedLater(Promise.all([writingData, pending.writeAddedManifest()]));

    const triedNumbers = new Set<number>();
    const backOff = new BackOff({ firstMs: 70 }, random);
    for (let attempt = 1; ; attempt++) {
      triedNumbers.add(current.version.metadata['last-sequence-number'] + 1);
      const point = advance(current.point, commit);
      const writingSnapshot = awaitedLater(pending.writeSnapshot(current.version, restartSummary(point), clock.now()));
      await writingFiles;
      await permission?.catch(async (error) => {
        await this.deleteUnused(async () => [...pending.locations, (await writingSnapshot).snapshot['manifest-list']]);
        throw error;
      });
      let failure: unknown;
      try {
        if (await this.tryCommit(await writingSnapshot, current, restartProperties(point))) return true;
      } catch (error) {
        if (!isInconclusive(error)) throw error;
        failure = error;
      }
      if (attempt > 1) await clock.sleep(backOff.nextMs());

      // The catalog's answer proves nothing, so look for our snapshot in the table. An attempt that lands even later
      // does no harm: it requires the same head as the next attempt, and only one of them can move that head.
      const base = current;
      current = await this.readCurrent();
      const snapshots = current.version.metadata.snapshots ?? [];
      if (snapshots.some((snapshot) => snapshot['snapshot-id'] === pending.snapshotId)) return true;
      // Iceberg gives each sequence number to one snapshot. An attempt whose number another snapshot has cannot land.
      const taken = new Set(snapshots.map((snapshot) => snapshot['sequence-number']));
      const doubtful = [...triedNumbers].filter((number) => !taken.has(number));
      if (positionOf(current, commit.term) !== expectedPosition) {
        if (doubtful.length === 0) await this.deleteUnused(async () => pending.locations);
        return false;
      }
      // Our snapshot may have landed, been rolled back and been expired with its files. So begin again with new files.
      if (doubtful.some((number) => number <= current.version.metadata['last-sequence-number'])) return false;
      if (failure instanceof MissingFileError && current === base) throw failure;
      if (definitionOf(first) !== definitionOf(current)) throw this.redefinedError();
      if (attempt === MAX_COMMIT_ATTEMPTS) throw this.exhaustedError(failure);
    }
  }

  async prepare(term: number, rows: DataFile): Promise<string> {
    const { opened } = this;
    if (!opened) throw new Error('`positions` must run before a file is encoded and prepared.');
    const { file, write } = this.describe(opened, term, rows);
    await write();
    const sequenceNumber = opened.version.metadata['last-sequence-number'];
    return encodePrepared({ file, definition: definitionOf(opened), sequenceNumber });
  }

  async replace(replacement: Replacement): Promise<boolean> {
    const { clock, random, log, catalog } = this.options;
    const prepared = replacement.add.map(decodePrepared);
    const backOff = new BackOff({ firstMs: 70 }, random);
    let failure: unknown;
    let base: WritableVersion | undefined;
    for (let attempt = 0; ; attempt++) {
      // The table's property shows whether any attempt, of any process, has landed.
      const current = await this.readCurrent();
      if (revisionOf(current.version.metadata) >= replacement.number) return true;
      if (failure instanceof MissingFileError && current === base) throw failure;
      if (attempt === MAX_COMMIT_ATTEMPTS) throw this.exhaustedError(failure);
      base = current;
      failure = undefined;
      try {
        const refusal = await this.tryReplace(current, replacement, prepared);
        // A refusal counts only if the version that it is about is still the current one.
        if (refusal && (await this.readCurrent()) === current) {
          log.warn(`Revision ${replacement.number} of the Iceberg table ${catalog.tableName} is not made: ${refusal}.`);
          return false;
        }
      } catch (error) {
        if (!isInconclusive(error)) throw error;
        failure = error;
      }
      if (attempt > 0) await clock.sleep(backOff.nextMs());
    }
  }

  async *files(selection: FileSelection = {}): AsyncIterable<StoredFile> {
    const { schema, catalog } = this.options;
    const files = await this.withCurrent((version) => {
      const columns = matchColumns(schema, version.metadata, catalog.tableName);
      return storedFiles(version, schema, columns, this.formatFor(columns.fieldIds), selection);
    });
    yield* files ?? [];
  }

  close(): Promise<void> {
    return this.options.catalog.close();
  }

  private describe({ version, layout }: WritableVersion, term: number, rows: DataFile) {
    const { io, random, storageClass } = this.options;
    const location = dataFileLocation(version.folderFor('data'), layout, term, rows, random);
    return {
      file: describeDataFile(rows.encoded, { location, term, date: rows.partition }, layout),
      write: () => io.write(location, rows.encoded.body, { storageClass }),
    };
  }

  /** Gives the reason if the revision does not fit this version. */
  private async tryReplace(
    current: WritableVersion,
    replacement: Replacement,
    prepared: readonly PreparedFile[],
  ): Promise<string | undefined> {
    const { io, clock, random } = this.options;
    const { version, layout } = current;
    const plan = await planReplacement(current, replacement, prepared);
    if ('refusal' in plan) return plan.refusal;
    const files = prepared.map(({ file }) => ({ ...file, file_path: version.respell(file.file_path) }));
    const isWhole = await pMap(files, (file) => io.hasSize(file.file_path, file.file_size_in_bytes), {
      concurrency: PARALLEL_REQUESTS,
    });
    const lost = files[isWhole.indexOf(false)];
    if (lost) return `its new file ${lost.file_path} is missing or cut short`;

    const pending = new PendingSnapshot(io, random, layout);
    await pending.add(files, version);
    await pending.writeAddedManifest();
    const revision = revisionProperties(replacement);
    const summary = { ...restartSummary(plan.point), ...revision };
    const written = await pending.writeSnapshot(version, summary, clock.now(), plan.removal);
    await this.tryCommit(written, current, { ...restartProperties(plan.point), ...revision });
    return undefined;
  }

  private async tryCommit(
    { snapshot, manifests }: WrittenSnapshot,
    { version: base, layout }: WritableVersion,
    properties: Properties,
  ): Promise<boolean> {
    const updates = addSnapshot(base, snapshot, { ...properties, ...fieldIdProperties(layout) });
    const expired = snapshotsToExpire(nextMetadata(base, updates, snapshot['timestamp-ms']));
    const committed = await this.commitWithout(expired, base, updates);
    if (committed) committed.writtenManifests = manifests;
    return committed !== undefined;
  }

  /** It needs no new rows, so an idle table is mended too. After a lost race, the next call tries again. */
  private async removeUnsafeSnapshots(base: TableVersion): Promise<void> {
    const unsafe = unsafeSnapshots(base.metadata);
    if (unsafe.length > 0 && !this.options.catalog.maintainsTable) await this.commitWithout(unsafe, base, []);
  }

  private async commitWithout(
    expired: readonly Snapshot[],
    base: TableVersion,
    updates: readonly Update[],
  ): Promise<TableVersion | undefined> {
    const { catalog } = this.options;
    if (catalog.maintainsTable) return catalog.commit(changeTo(base.metadata, updates));
    const committed = await catalog.commit(changeTo(base.metadata, [...updates, ...removeSnapshots(expired)]));
    if (committed) await this.deleteUnused(() => obsoleteFiles(base, committed, expired));
    return committed;
  }

  /** A file that stays behind costs only space, so a failure here does not fail the commit. */
  private async deleteUnused(find: () => Promise<string[]>): Promise<void> {
    const { io, log, catalog } = this.options;
    if (catalog.maintainsTable) return;
    try {
      await io.delete(await find());
    } catch (error) {
      log.warn(`Unused files of the Iceberg table ${catalog.tableName} stay behind. ${describeError(error)}`);
    }
  }

  private withCurrent<Result>(use: (version: TableVersion) => Promise<Result>): Promise<Result | undefined> {
    return withCurrent(() => this.options.catalog.load(), use);
  }

  private async readCurrent(): Promise<WritableVersion> {
    const { schema, catalog, log, compression, tableProperties } = this.options;
    const describe = async (version: TableVersion): Promise<WritableVersion> => {
      if (this.current?.version === version) return this.current;
      const layout = matchLayout(schema, version.metadata, catalog.tableName);
      this.current = { version, layout, point: await findRestartPoint(version, layout, log) };
      return this.current;
    };
    const existing = await this.withCurrent(describe);
    if (existing) return existing;
    await catalog.create(tableDefinition(schema, compression, tableProperties));
    const created = await this.withCurrent(describe);
    if (created) return created;
    throw new TransientError(`The catalog does not show the table ${catalog.tableName} yet.`);
  }

  private formatFor(fieldIds: FieldIds): ParquetFormat {
    if (this.writeFormat?.key === fieldIdsKey(fieldIds)) return this.writeFormat.format;
    const { schema, compression } = this.options;
    return parquetFormat({ schema, compression, flavour: { kind: 'iceberg', fieldIds } });
  }

  private useFieldIds(fieldIds: FieldIds): ParquetFormat {
    this.writeFormat = { key: fieldIdsKey(fieldIds), format: this.formatFor(fieldIds) };
    return this.writeFormat.format;
  }

  private exhaustedError(failure: unknown): TransientError {
    const reason = failure ? describeError(failure) : 'Other writers kept committing first.';
    return new TransientError(`Could not commit to ${this.options.catalog.tableName}. ${reason}`, { cause: failure });
  }

  private redefinedError(): TransientError {
    const { tableName } = this.options.catalog;
    return new TransientError(`The Iceberg table ${tableName} was redefined during a commit, which must begin again.`);
  }
}
