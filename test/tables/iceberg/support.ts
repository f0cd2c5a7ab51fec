import { collect } from '../../../lib/core/runtime/collections.js';
import { FileIo } from '../../../lib/tables/iceberg/file-io.js';
import { decodeMetadata } from '../../../lib/tables/iceberg/metadata/table-metadata.js';
import { TableVersion } from '../../../lib/tables/iceberg/table-version.js';
import { catalogOn, icebergTableOn } from '../../fakes/catalog-tables.js';
import { FakeClock } from '../../fakes/clock.js';
import { MemoryStore } from '../../fakes/memory-store.js';
import { fromLines, messageLine, TERM, toLines } from '../../support/messages.js';

/** A table with these keeps its newest 100 snapshots and 20 metadata files, however young the others are. */
export const NO_MINIMUM_AGE = { tableProperties: { 'history.expire.max-snapshot-age-ms': '0' } };

export const range = (first, last) => Array.from({ length: last - first + 1 }, (_, index) => first + index);

/** A commit of one file, with the rows `after + 1` to `last` unless `sequences` says otherwise. */
export async function commitOf(table, after, last, options = {}) {
  const { term = TERM, date = '2026-03-02', sequences = range(after + 1, last), fields = () => ({}) } = options;
  if (sequences.length === 0) return { term, after, last, files: [] };
  const lastTime = `${date} 09:30:00.000`;
  const encoder = table.format.createEncoder();
  const line = (Sequence) => messageLine({ Term: term, Sequence, Timestamp: lastTime, ...fields(Sequence) });
  await encoder.add({ lines: toLines(sequences.map(line)) });
  const group = {
    partition: date,
    rows: sequences.length,
    firstSequence: sequences[0],
    lastSequence: sequences.at(-1),
  };
  return { term, after, last, files: [{ ...group, lastTime, encoded: await encoder.finish() }] };
}

export async function load(table, after, last, options = {}) {
  await table.positions();
  return table.append(await commitOf(table, after, last, options), after);
}

export const filesOf = (table, selection = undefined) => collect(table.files(selection));

export async function linesOf(table, selection = undefined) {
  const lines = [];
  for (const file of await filesOf(table, selection)) {
    for await (const piece of file.read()) lines.push(...fromLines(piece));
  }
  return lines;
}

export const sequencesOf = async (table, selection = undefined) =>
  (await linesOf(table, selection)).map((line) => JSON.parse(line).Sequence);

export const positionsOf = async (table) => Object.fromEntries(await table.positions());

/** A `messages` table on fakes. `open` stands for another process, and `edit` for another engine's commit. */
export function scene({ glue = undefined, store = new MemoryStore(), ...options } = {}) {
  const clock = new FakeClock();
  const warnings = [];
  const log = { info() {}, warn: (message) => warnings.push(message) };
  const io = new FileIo(store);
  const catalog = catalogOn(store, { glue, table: options.table });
  const open = () => icebergTableOn(store, { clock, log, glue, ...options });
  const version = async () => {
    const location = await catalog.locate();
    return new TableVersion(
      io,
      location,
      await decodeMetadata(await io.read(location), location),
      catalog.tableLocation,
    );
  };
  const metadata = async () => (await version()).metadata;
  const edit = async (change) => {
    const base = await version();
    const changed = { ...base.metadata, ...(await change(base.metadata, base)) };
    if (!(await catalog.commit(base.metadataLocation, changed))) throw new Error('The edit lost a race.');
  };
  /** Every file that the table names, in any snapshot. It throws if one is missing. */
  const namedFiles = async () => {
    const current = await version();
    const named = new Set([
      current.metadataLocation,
      ...current.metadata['metadata-log'].map((each) => each['metadata-file']),
    ]);
    for (const snapshot of current.metadata.snapshots) {
      named.add(snapshot['manifest-list']);
      for (const manifest of await current.manifestsOf(snapshot)) {
        if (named.has(manifest.manifest_path)) continue;
        named.add(manifest.manifest_path);
        for (const entry of await current.liveEntries(manifest)) named.add(entry.data_file.file_path);
      }
    }
    for (const location of named) await current.read(location);
    return [...named];
  };
  return { store, glue, io, clock, warnings, catalog, table: open(), open, version, metadata, edit, namedFiles };
}
