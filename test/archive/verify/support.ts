import { Readable } from 'node:stream';
import { runLocally } from '../../../lib/app/local/run-locally.js';
import { sampleJournal } from '../../../lib/app/sample/sample-journal.js';
import { TableView } from '../../../lib/archive/reading/table-view.js';
import { restore } from '../../../lib/archive/verify/restore.js';
import { verify } from '../../../lib/archive/verify/verify.js';
import { TABLES } from '../../../lib/core/model/columns.js';
import { systemClock as clock } from '../../../lib/core/runtime/clock.js';
import { silentLog as log } from '../../../lib/core/runtime/log.js';
import { defaultLoader } from '../../../lib/core/settings.js';
import { openJournal } from '../../../lib/journal/open-journal.js';
import { CheckpointFile } from '../../../lib/pipeline/state/checkpoint.js';
import { jsonFormat } from '../../../lib/tables/json-format.js';
import { parquetFormat } from '../../../lib/tables/parquet/parquet-format.js';
import { ObjectTable } from '../../../lib/tables/plain-table.js';
import { MemoryStore } from '../../fakes/memory-store.js';
import { fromLines, TERM, toLines } from '../../support/messages.js';
import { rewriteManifests } from '../../tables/iceberg/other-engine.js';
import { filesOf, scene } from '../../tables/iceberg/support.js';

export const FORMATS = ['json', 'parquet', 'iceberg'];

/** Six hours around a midnight, with values that Parquet rounds. */
export const JOURNAL = fromLines(
  Buffer.concat([
    ...sampleJournal({
      seed: 3,
      messages: 300,
      term: TERM,
      startMs: Date.parse('2026-03-02T21:00Z'),
      messagesPerSecond: 0.014,
    }),
  ]),
);

export const sequenceOf = (line) => Number(/"(?:Close)?Sequence":(\d+)/.exec(line)[1]);

export const changeDigit = (line) => line.replace(/"Quantity":(\d)/, (_, digit) => `"Quantity":${(digit % 9) + 1}`);

const pipeOf = (lines) =>
  openJournal(['-'], { log, openStore: undefined, standardInput: Readable.from([toLines(lines)]) });

/** One table in memory with its state, to be loaded, damaged and verified. */
export class Archive {
  state = new MemoryStore(clock, 's3://state');
  store = new MemoryStore(clock, 's3://table');

  constructor(format, name = 'messages', overrides = {}) {
    this.settings = { ...defaultLoader(name, format), maxBatchSize: name === 'orders' ? 20 : 70, ...overrides };
    if (format === 'iceberg') this.scene = scene({ store: this.store, table: name });
    const parquet = () => parquetFormat({ schema: TABLES[name], compression: 'GZIP', flavour: { kind: 'plain' } });
    this.open = this.scene?.open ?? (() => new ObjectTable(this.store, format === 'json' ? jsonFormat : parquet()));
    this.format = this.open().format;
  }

  async load(lines = JOURNAL, options = {}) {
    const { state, settings } = this;
    const loaders = [{ settings, table: this.open() }];
    const timing = { finalPollMs: 2 };
    await runLocally({
      state,
      loaders,
      openTable: async () => this.open(),
      journal: await pipeOf(lines),
      clock,
      random: Math.random,
      log,
      timing,
      ...options,
    });
    return this;
  }

  copy() {
    const copy = new Archive(this.settings.format, this.settings.table, this.settings);
    for (const name of ['state', 'store'])
      for (const [key, object] of this[name].objects) copy[name].objects.set(key, object);
    return copy;
  }

  /** The whole evidence, with that of its first term as `table`, and that term's kinds of finding. */
  async verify(lines = undefined, options = {}) {
    const { state, settings } = this;
    const journal = lines && (await pipeOf(lines));
    const evidence = await verify({ state, loaders: [{ settings, table: this.open() }], journal, ...options });
    const kinds = [...new Set(evidence.tables.flatMap(({ findings }) => findings.map(({ kind }) => kind)))];
    return { ...evidence, table: evidence.tables[0], kinds };
  }

  async restore(options = {}, lines = []) {
    const warnings = [];
    const view = await TableView.open(this.state, this.settings, this.open());
    const log = { info() {}, warn: (message) => warnings.push(message) };
    for await (const batch of restore(view, { state: this.state, log, ...options }))
      lines.push(...fromLines(batch.lines));
    return { lines, warnings };
  }

  /** The data files in sequence order, each with its `key` and `lines`. */
  async files() {
    const files = [];
    for (const file of await filesOf(this.open())) {
      const lines = [];
      for await (const piece of file.read()) lines.push(...fromLines(piece));
      files.push({ ...file, lines, key: file.location.slice('s3://table/'.length) });
    }
    return files.sort((a, b) => a.maxSequence - b.maxSequence);
  }

  async encode(lines) {
    const encoder = this.format.createEncoder();
    await encoder.add({ lines: toLines(lines) });
    return encoder.finish();
  }

  async write(key, lines) {
    await this.store.put(key, (await this.encode(lines)).body);
  }

  /** Adds a file as another writer would, with no receipt and no change of position. */
  async addFile(partition, lines, term = TERM) {
    const sequences = lines.map(sequenceOf);
    const [firstSequence, lastSequence] = [Math.min(...sequences), Math.max(...sequences)];
    const table = this.open();
    if (table.kind === 'plain') {
      const folder = `term=${term}/date=${partition.slice(0, 10)}/hour=${partition.slice(11)}`;
      return this.write(`${folder}/part-${firstSequence}${this.format.extension}`, lines);
    }
    const position = (await table.positions()).get(term) ?? 0;
    const file = { partition, rows: lines.length, firstSequence, lastSequence, lastTime: `${partition} 00:00:00.000` };
    await table.append(
      { term, after: position, last: position, files: [{ ...file, encoded: await this.encode(lines) }] },
      position,
    );
  }

  /** Takes files out of the table, as `DELETE` would. */
  async dropFiles(files) {
    const isDropped = (path) => files.some(({ location }) => location === path);
    if (this.scene) await rewriteManifests(this.scene, (file) => (isDropped(file.file_path) ? undefined : file));
    await this.store.delete(files.map(({ key }) => key));
  }

  /** One file for each partition, with its rows in no useful order. */
  async compact() {
    const files = await this.files();
    for (const partition of new Set(files.map((file) => file.partition))) {
      const lines = files.flatMap((file) => (file.partition === partition ? file.lines : []));
      await this.addFile(
        partition,
        lines.sort((a, b) => Math.sin(sequenceOf(a)) - Math.sin(sequenceOf(b))),
      );
    }
    await this.dropFiles(files);
  }

  /** Gives a file other rows, and edits its receipt to match. */
  async forge({ key, partition, maxSequence }, lines) {
    await this.write(key, lines);
    const { digest } = await this.encode(lines);
    for (const receiptKey of this.state.keys(`receipts/${this.settings.id}/`)) {
      const receipt = JSON.parse(this.state.objects.get(receiptKey).body);
      const file = receipt.files.find((each) => each.partition === partition && each.lastSequence === maxSequence);
      if (!file) continue;
      receipt.rows += lines.length - file.rows;
      Object.assign(file, { rows: lines.length, digest });
      await this.state.put(receiptKey, Buffer.from(JSON.stringify(receipt)));
    }
  }

  async editCheckpoint(changes) {
    const checkpoint = await CheckpointFile.open(this.state, this.settings.id);
    await checkpoint.updateTerm(TERM, changes);
  }

  receiptKeys = () => this.state.keys('receipts/');
}

const loaded = new Map();

/** A table that holds all of `JOURNAL`. */
export async function archiveOf(format, name = 'messages') {
  const id = `${name}-${format}`;
  if (!loaded.has(id)) loaded.set(id, await new Archive(format, name).load());
  return loaded.get(id).copy();
}

/** Verifies tables that were loaded apart as if they were one warehouse. */
export function verifyTogether(archives, journal = undefined, options = {}) {
  const together = new Archive('json');
  for (const { state } of archives) for (const entry of state.objects) together.state.objects.set(...entry);
  const loaders = archives.map(({ settings, open }) => ({ settings, table: open() }));
  return together.verify(journal, { loaders, ...options });
}
