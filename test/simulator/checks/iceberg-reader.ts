/** Finds an Iceberg table's files as the specification says, with none of the writer's code. */
import { inflateRawSync } from 'node:zlib';
import avro from 'avsc';
import { demand, type WatchedStore } from '../world.js';

const SYNC_BYTES = 16;
const DELETED = 2;
const HEADER = avro.Type.forSchema({ type: 'map', values: 'bytes' });
const LONG = avro.Type.forSchema('long');
const BYTES = avro.Type.forSchema('bytes');
const types = new Map<string, avro.Type>();

function avroRows(file: Buffer) {
  let offset = 'Obj1'.length;
  const next = (type) => {
    const decoded = type.decode(file, offset);
    offset = decoded.offset;
    return decoded.value;
  };
  const schema = next(HEADER)['avro.schema'].toString();
  if (!types.has(schema)) types.set(schema, avro.Type.forSchema(JSON.parse(schema)));
  const rows = [];
  for (offset += SYNC_BYTES; offset < file.length; offset += SYNC_BYTES) {
    const count = next(LONG);
    const block = inflateRawSync(next(BYTES));
    for (let index = 0, at = 0; index < count; index++) {
      const decoded = types.get(schema)!.decode(block, at);
      rows.push(decoded.value);
      at = decoded.offset;
    }
  }
  return rows;
}

export class IcebergReader {
  /** Iceberg's files never change. */
  private readonly parsed = new Map();

  constructor(
    private readonly store: WatchedStore,
    private readonly table: string,
    private readonly glue?,
  ) {}

  /** The current metadata file, if the table exists. */
  locate(): string | undefined {
    if (this.glue) return this.glue.tables.get(`ember.${this.table}`)?.Parameters.metadata_location;
    const folder = `ember/${this.table}/metadata`;
    let number = Number(this.store.read(`${folder}/version-hint.text`) ?? 0);
    while (this.store.read(`${folder}/v${number + 1}.metadata.json`)) number++;
    return number > 0 ? `${this.store.location}/${folder}/v${number}.metadata.json` : undefined;
  }

  keyOf = (location: string) => location.slice(this.store.location.length + 1);

  read(location: string): Buffer {
    const body = this.store.read(this.keyOf(location));
    demand(body, () => `Invariant 3: the table names ${location}, which is gone.`);
    return body;
  }

  metadata = (location: string) => JSON.parse(this.read(location).toString());

  /** A snapshot's data files, and the location of everything that it names. */
  scan(snapshot) {
    const manifests = this.rows(snapshot['manifest-list']).map(({ manifest_path }) => manifest_path);
    const entries = manifests.flatMap((location) => this.rows(location));
    const files = entries.filter(({ status }) => status !== DELETED).map(({ data_file }) => data_file);
    return { files, named: [snapshot['manifest-list'], ...manifests, ...files.map(({ file_path }) => file_path)] };
  }

  private rows(location: string) {
    const body = this.read(location);
    if (!this.parsed.has(location)) this.parsed.set(location, avroRows(body));
    return this.parsed.get(location);
  }
}

export const currentOf = (metadata) =>
  metadata.snapshots.find((snapshot) => snapshot['snapshot-id'] === metadata['current-snapshot-id']);
