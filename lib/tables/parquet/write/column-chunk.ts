import { crc32 } from 'node:zlib';
import { zstd } from '../../../core/runtime/zstd.js';
import type { Compression } from '../../../core/settings.js';
import type { ColumnStatistics } from '../parquet-file.js';
import { bitWidthFor, countingTo, encodePlain, encodeRuns, plainSize } from './encodings.js';
import { gzipPage } from './gzip-page.js';
import type { Leaf } from './leaves.js';
import { i32, struct, type ThriftValue } from './thrift.js';

// The numbers and field ids here are those of parquet.thrift.
const ENCODING = { plain: 0, plainDictionary: 2, rle: 3 };
const PAGE_TYPE = { data: 0, dictionary: 2 };

const COMPRESSORS: Record<Compression, (content: Buffer) => Buffer> = {
  GZIP: gzipPage,
  ZSTD: zstd,
  UNCOMPRESSED: (content) => content,
};

const PAGE_BYTES = 1024 * 1024;
/** A page is the least that an engine can skip. parquet-java ends one after as many rows. */
const PAGE_LEVELS = 20_000;

interface Page {
  readonly bytes: readonly Buffer[];
  readonly sizeBytes: number;
  readonly uncompressedBytes: number;
}

/** What the page index says of a data page. */
export interface PageSummary extends Pick<ColumnStatistics, 'sizeBytes' | 'nullCount' | 'bounds'> {
  /** Counted from the start of the row group. */
  readonly firstRow: number;
}

export interface ColumnChunk {
  readonly pathInFile: readonly string[];
  readonly bytes: readonly Buffer[];
  readonly uncompressedBytes: number;
  /** The size of the dictionary page that comes first, or 0. */
  readonly dictionaryBytes: number;
  readonly dataPages: readonly PageSummary[];
  readonly encodings: readonly number[];
  readonly statistics: ColumnStatistics;
}

function pageOf(content: Buffer, fields: Record<number, ThriftValue>, compression: Compression): Page {
  const body = COMPRESSORS[compression](content);
  const header = Buffer.from(
    struct({ ...fields, 2: i32(content.length), 3: i32(body.length), 4: i32(crc32(body) | 0) }).bytes,
  );
  return {
    bytes: [header, body],
    sizeBytes: header.length + body.length,
    uncompressedBytes: header.length + content.length,
  };
}

function encodeLevels(levels: Uint8Array, maxLevel: number): Buffer[] {
  if (maxLevel === 0) return [];
  // Readers derive this width from the schema, so it cannot be rounded up.
  const runs = encodeRuns(levels, 32 - Math.clz32(maxLevel));
  const length = Buffer.allocUnsafe(4);
  length.writeInt32LE(runs.length);
  return [length, runs];
}

function encodeIndexes(ids: Int32Array, entryCount: number): Buffer[] {
  const width = bitWidthFor(entryCount - 1);
  return [Buffer.of(width), encodeRuns(ids, width)];
}

/** Where the page that starts at these places ends: at the first new row once it is full. */
function pageEnd({ column, ids, definitions, repetitions, maxDefinition }: Leaf, firstLevel: number, firstId: number) {
  const isPlain = !column.suitsDictionary;
  const isLastPage =
    definitions.length - firstLevel <= PAGE_LEVELS &&
    (!isPlain || plainSize(column, ids.subarray(firstId)) <= PAGE_BYTES);
  if (isLastPage) return { level: definitions.length, id: ids.length };
  let level = firstLevel;
  let id = firstId;
  for (let bytes = 0; level < definitions.length; level++) {
    if ((bytes >= PAGE_BYTES || level - firstLevel >= PAGE_LEVELS) && !repetitions?.[level]) break;
    if (definitions[level] !== maxDefinition) continue;
    if (isPlain) bytes += column.byteLengthOf(ids[id]!);
    id++;
  }
  return { level, id };
}

function countRows(repetitions: Uint8Array): number {
  let rows = 0;
  for (let level = 0; level < repetitions.length; level++) if (repetitions[level] === 0) rows++;
  return rows;
}

/** Version 1 pages with plain or dictionary values: the forms that Athena, Spark and Redshift all read. */
export function encodeColumnChunk(leaf: Leaf, compression: Compression): ColumnChunk {
  const { field, column, definitions, repetitions } = leaf;
  const { suitsDictionary, entryCount } = column;
  const encoding = suitsDictionary ? ENCODING.plainDictionary : ENCODING.plain;
  const pages: Page[] = [];
  if (suitsDictionary) {
    const fields = { 1: i32(PAGE_TYPE.dictionary), 7: struct({ 1: i32(entryCount), 2: i32(encoding) }) };
    pages.push(pageOf(encodePlain(column, countingTo(entryCount)), fields, compression));
  }
  const dataPages: PageSummary[] = [];
  const extremesOfPages: number[] = [];
  for (let from = { level: 0, id: 0 }, firstRow = 0; from.level < definitions.length; ) {
    const to = pageEnd(leaf, from.level, from.id);
    const ids = leaf.ids.subarray(from.id, to.id);
    const levels = to.level - from.level;
    const repeated = repetitions?.subarray(from.level, to.level);
    const content = Buffer.concat([
      ...(repeated ? encodeLevels(repeated, 1) : []),
      ...encodeLevels(definitions.subarray(from.level, to.level), leaf.maxDefinition),
      ...(suitsDictionary ? encodeIndexes(ids, entryCount) : [encodePlain(column, ids)]),
    ]);
    const header = { 1: i32(levels), 2: i32(encoding), 3: i32(ENCODING.rle), 4: i32(ENCODING.rle) };
    const page = pageOf(content, { 1: i32(PAGE_TYPE.data), 5: struct(header) }, compression);
    const extremes = column.extremesOf(ids);
    const bounds = column.boundsAt(extremes);
    pages.push(page);
    dataPages.push({ firstRow, sizeBytes: page.sizeBytes, nullCount: levels - ids.length, bounds });
    extremesOfPages.push(...extremes);
    firstRow += repeated ? countRows(repeated) : levels;
    from = to;
  }
  return {
    pathInFile: leaf.pathInFile,
    bytes: pages.flatMap((page) => page.bytes),
    uncompressedBytes: pages.reduce((sum, page) => sum + page.uncompressedBytes, 0),
    dictionaryBytes: suitsDictionary ? pages[0]!.sizeBytes : 0,
    dataPages,
    encodings: leaf.maxDefinition > 0 ? [encoding, ENCODING.rle] : [encoding],
    statistics: {
      path: field.path,
      type: column.type,
      sizeBytes: pages.reduce((sum, page) => sum + page.sizeBytes, 0),
      valueCount: definitions.length,
      nullCount: definitions.length - leaf.ids.length,
      bounds: dataPages.length === 1 ? dataPages[0]!.bounds : column.boundsAt(column.extremesOf(extremesOfPages)),
    },
  };
}
