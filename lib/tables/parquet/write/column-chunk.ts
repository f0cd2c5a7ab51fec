import { crc32 } from 'node:zlib';
import { zstd } from '../../../core/runtime/zstd.js';
import type { Compression } from '../../../core/settings.js';
import type { ColumnStatistics } from '../parquet-file.js';
import { mergeBounds } from './bounds.js';
import { bitWidthFor, encodeRuns, packBits } from './encodings.js';
import { gzipPage } from './gzip-page.js';
import type { Leaf } from './leaves.js';
import { i32, struct, type ThriftValue } from './thrift.js';
import { ValueColumn } from './value-column.js';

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

function countOf(level: number, levels: Uint8Array): number {
  let count = 0;
  for (let at = 0; at < levels.length; at++) if (levels[at] === level) count++;
  return count;
}

interface Place {
  readonly level: number;
  readonly value: number;
}

/** Where the page that starts at `from` ends: at the start of a row, and sooner if its values are large. */
function pageEnd({ definitions, repetitions, maxDefinition }: Leaf, column: ValueColumn, from: Place): Place {
  for (let levels = PAGE_LEVELS; ; levels >>= 1) {
    let level = Math.min(from.level + levels, definitions.length);
    while (repetitions?.[level]) level++;
    const value =
      level === definitions.length || from.value === column.ids.length
        ? column.ids.length
        : from.value + countOf(maxDefinition, definitions.subarray(from.level, level));
    const fits = column.dictionarySize > 0 || column.entries(from.value, value).length <= PAGE_BYTES;
    if (fits || levels === 1) return { level, value };
  }
}

function encodeValues(column: ValueColumn, from: number, to: number): Uint8Array[] {
  const { type, ids, dictionarySize } = column;
  if (dictionarySize > 0) return encodeIndexes(ids.subarray(from, to), dictionarySize);
  return [type === 'boolean' ? packBits(column.entries(from, to), 1) : column.entries(from, to)];
}

/**
 * Version 1 pages with plain or dictionary values: the forms that Athena, Spark and Redshift all read. It uses the
 * kernel's memory from `free` on.
 */
export function encodeColumnChunk(leaf: Leaf, free: number, compression: Compression): ColumnChunk {
  const { field, definitions, repetitions } = leaf;
  const column = new ValueColumn(leaf.values, free);
  const { type, dictionarySize } = column;
  const encoding = dictionarySize > 0 ? ENCODING.plainDictionary : ENCODING.plain;
  const pages: Page[] = [];
  if (dictionarySize > 0) {
    const fields = { 1: i32(PAGE_TYPE.dictionary), 7: struct({ 1: i32(dictionarySize), 2: i32(encoding) }) };
    pages.push(pageOf(Buffer.from(column.entries(0, dictionarySize)), fields, compression));
  }
  const dataPages: PageSummary[] = [];
  for (let from = { level: 0, value: 0 }, firstRow = 0; from.level < definitions.length; ) {
    const to = pageEnd(leaf, column, from);
    const levels = to.level - from.level;
    const repeated = repetitions?.subarray(from.level, to.level);
    const content = Buffer.concat([
      ...(repeated ? encodeLevels(repeated, 1) : []),
      ...encodeLevels(definitions.subarray(from.level, to.level), leaf.maxDefinition),
      ...encodeValues(column, from.value, to.value),
    ]);
    const header = { 1: i32(levels), 2: i32(encoding), 3: i32(ENCODING.rle), 4: i32(ENCODING.rle) };
    const page = pageOf(content, { 1: i32(PAGE_TYPE.data), 5: struct(header) }, compression);
    pages.push(page);
    const nullCount = levels - (to.value - from.value);
    dataPages.push({ firstRow, sizeBytes: page.sizeBytes, nullCount, bounds: column.bounds(from.value, to.value) });
    firstRow += repeated ? countOf(0, repeated) : levels;
    from = to;
  }
  return {
    pathInFile: leaf.pathInFile,
    bytes: pages.flatMap((page) => page.bytes),
    uncompressedBytes: pages.reduce((sum, page) => sum + page.uncompressedBytes, 0),
    dictionaryBytes: dictionarySize > 0 ? pages[0]!.sizeBytes : 0,
    dataPages,
    encodings: leaf.maxDefinition > 0 ? [encoding, ENCODING.rle] : [encoding],
    statistics: {
      path: field.path,
      type,
      sizeBytes: pages.reduce((sum, page) => sum + page.sizeBytes, 0),
      valueCount: definitions.length,
      nullCount: definitions.length - leaf.values.count,
      bounds: dataPages.reduce<PageSummary['bounds']>((all, { bounds }) => mergeBounds(type, all, bounds), undefined),
    },
  };
}
