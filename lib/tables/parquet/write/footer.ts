import type { Compression } from '../../../core/settings.js';
import { DECIMAL_PRECISION, DECIMAL_SCALE, type Field, type LeafField, type ListField, typeInFile } from '../layout.js';
import type { ColumnStatistics, LeafType, ParquetFile, ParquetFlavour } from '../parquet-file.js';
import type { ColumnChunk } from './column-chunk.js';
import { columnIndexOf, hasShortBounds, offsetIndexOf } from './page-index.js';
import type { RowGroup } from './row-group.js';
import { binary, bool, i32, i64, list, struct, type ThriftValue } from './thrift.js';

// The numbers and field ids here are those of parquet.thrift.
const PHYSICAL_TYPE: Record<LeafType, number> = { boolean: 0, int: 1, long: 2, timestamp: 2, string: 6, decimal: 7 };
const CONVERTED_TYPE = { utf8: 0, list: 3, decimal: 5, timestampMillis: 9, timestampMicros: 10 };
const REPETITION = { required: 0, optional: 1, repeated: 2 };
const CODEC: Record<Compression, number> = { UNCOMPRESSED: 0, GZIP: 2, ZSTD: 6 };

const MAGIC = Buffer.from('PAR1');
/** Java readers distrust the string and decimal statistics of a writer whose name lacks this shape. */
const CREATED_BY = 'ember-warehouse version 1.0.0';

interface FileContent {
  readonly layout: readonly (LeafField | ListField)[];
  readonly flavour: ParquetFlavour;
  readonly compression: Compression;
  /** A file without rows has one empty group, which is not written. */
  readonly groups: readonly RowGroup[];
}

/** Each type is stated twice: for older readers as a converted type, and as a logical type. */
function annotationsOf(type: LeafType, { kind }: ParquetFlavour): Record<number, ThriftValue> {
  if (type === 'string') return { 6: i32(CONVERTED_TYPE.utf8), 10: struct({ 1: struct() }) };
  if (type === 'decimal') {
    const [scale, precision] = [i32(DECIMAL_SCALE), i32(DECIMAL_PRECISION)];
    const logical = struct({ 5: struct({ 1: scale, 2: precision }) });
    return { 2: i32(16), 6: i32(CONVERTED_TYPE.decimal), 7: scale, 8: precision, 10: logical };
  }
  if (type !== 'timestamp') return {};
  const isIceberg = kind === 'iceberg';
  const unit = struct(isIceberg ? { 2: struct() } : { 1: struct() });
  return {
    6: i32(isIceberg ? CONVERTED_TYPE.timestampMicros : CONVERTED_TYPE.timestampMillis),
    10: struct({ 8: struct({ 1: bool(isIceberg), 2: unit }) }),
  };
}

function schemaElements(field: LeafField | ListField, flavour: ParquetFlavour): ThriftValue[] {
  const named = ({ name, required, id }: Field) => ({
    3: i32(required ? REPETITION.required : REPETITION.optional),
    4: binary(name),
    9: id === undefined ? undefined : i32(id),
  });
  if (field.type !== 'attributes') {
    const type = typeInFile(field);
    return [struct({ 1: i32(PHYSICAL_TYPE[type]), ...named(field), ...annotationsOf(type, flavour) })];
  }
  return [
    struct({ ...named(field), 5: i32(1), 6: i32(CONVERTED_TYPE.list), 10: struct({ 3: struct() }) }),
    struct({ 3: i32(REPETITION.repeated), 4: binary('list'), 5: i32(1) }),
    struct({ ...named(field.element), 5: i32(2) }),
    ...schemaElements(field.key, flavour),
    ...schemaElements(field.value, flavour),
  ];
}

function statisticsOf({ nullCount, bounds }: ColumnStatistics): ThriftValue {
  const fits = bounds && hasShortBounds({ bounds });
  return struct({ 3: i64(nullCount), ...(fits && { 5: binary(bounds.max), 6: binary(bounds.min) }) });
}

interface Extent {
  readonly offset: number;
  readonly length: number;
}

/** Where a column chunk and its two indexes lie in the file. */
interface ChunkPlaces {
  readonly pages: Extent;
  columnIndex?: Extent;
  offsetIndex?: Extent;
}

function chunkOf(chunk: ColumnChunk, places: ChunkPlaces, compression: Compression): ThriftValue {
  const { statistics } = chunk;
  const { pages, columnIndex, offsetIndex } = places;
  const metadata = struct({
    1: i32(PHYSICAL_TYPE[statistics.type]),
    2: list(chunk.encodings.map(i32)),
    3: list(chunk.pathInFile.map(binary)),
    4: i32(CODEC[compression]),
    5: i64(statistics.valueCount),
    6: i64(chunk.uncompressedBytes),
    7: i64(pages.length),
    9: i64(pages.offset + chunk.dictionaryBytes),
    11: chunk.dictionaryBytes > 0 ? i64(pages.offset) : undefined,
    12: statisticsOf(statistics),
  });
  return struct({
    2: i64(pages.offset),
    3: metadata,
    4: offsetIndex && i64(offsetIndex.offset),
    5: offsetIndex && i32(offsetIndex.length),
    6: columnIndex && i64(columnIndex.offset),
    7: columnIndex && i32(columnIndex.length),
  });
}

/** All the pages, then all the column indexes, then all the offset indexes, so that one read fetches either kind. */
function layOut(chunks: readonly ColumnChunk[]): { parts: Buffer[]; places: Map<ColumnChunk, ChunkPlaces> } {
  const parts: Buffer[] = [MAGIC];
  let end = MAGIC.length;
  const append = (added: readonly Buffer[]): Extent => {
    const offset = end;
    for (const part of added) end += part.length;
    parts.push(...added);
    return { offset, length: end - offset };
  };
  const appendIndex = (index: ThriftValue | undefined) => index && append([Buffer.from(index.bytes)]);
  const places = new Map<ColumnChunk, ChunkPlaces>(chunks.map((chunk) => [chunk, { pages: append(chunk.bytes) }]));
  for (const [chunk, place] of places) place.columnIndex = appendIndex(columnIndexOf(chunk));
  for (const [chunk, place] of places) place.offsetIndex = appendIndex(offsetIndexOf(chunk, place.pages.offset));
  return { parts, places };
}

export function assembleFile(content: FileContent): Pick<ParquetFile, 'body' | 'rows' | 'rowGroupOffsets'> {
  const { layout, flavour, compression, groups } = content;
  const written = groups.filter((group) => group.rows > 0);
  const rows = written.reduce((sum, group) => sum + group.rows, 0);
  const { parts, places } = layOut(written.flatMap(({ chunks }) => chunks));
  const startOf = ({ chunks }: RowGroup) => places.get(chunks[0]!)!.pages.offset;
  const rowGroupOf = (group: RowGroup) =>
    struct({
      1: list(group.chunks.map((chunk) => chunkOf(chunk, places.get(chunk)!, compression))),
      2: i64(group.chunks.reduce((sum, chunk) => sum + chunk.uncompressedBytes, 0)),
      3: i64(group.rows),
      5: i64(startOf(group)),
      6: i64(group.chunks.reduce((sum, chunk) => sum + chunk.statistics.sizeBytes, 0)),
    });
  const root = struct({ 4: binary('table'), 5: i32(layout.length) });
  const orderedByType = struct({ 1: struct() });
  const footer = struct({
    1: i32(1),
    2: list([root, ...layout.flatMap((field) => schemaElements(field, flavour))]),
    3: i64(rows),
    4: list(written.map(rowGroupOf)),
    6: binary(CREATED_BY),
    7: list(groups[0]!.chunks.map(() => orderedByType)),
  });
  const footerLength = Buffer.alloc(4);
  footerLength.writeInt32LE(footer.bytes.length);
  const body = Buffer.concat([...parts, Buffer.from(footer.bytes), footerLength, MAGIC]);
  return { body, rows, rowGroupOffsets: written.map(startOf) };
}
