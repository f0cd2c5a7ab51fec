import { kernel, workspace } from '../../../core/kernel/kernel.js';
import * as layout from '../../../core/kernel/layout.js';
import type { LeafType } from '../parquet-file.js';

const { KEY_TAG, TAG_COUNT } = layout;
/** The least that a packed row takes: its term, number, time and end. */
const MIN_ROW_BYTES = 40;

/** One tag's values in the file's row order. They lie in the kernel's memory, until it is next given input. */
export interface ColumnValues {
  readonly type: LeafType;
  /** Where the values that are not null lie, in the PLAIN encoding, though a boolean takes a byte. */
  readonly start: number;
  readonly end: number;
  readonly count: number;
  /** Where `present` lies: for each row, or for an attribute's `Value` each attribute, 1 if it has a value. */
  readonly presentStart: number;
  readonly presentEnd: number;
}

export interface TagType {
  /** As the file has it. */
  readonly type: LeafType;
  readonly isWidened?: boolean | undefined;
}

export interface Columns {
  readonly rows: number;
  readonly byTag: ReadonlyMap<number, ColumnValues>;
  /** The kernel's memory is free from here on. */
  readonly end: number;
}

const aligned = (place: number): number => (place + 15) & ~15;
const tagTable = (place: number): Int32Array => workspace.words.subarray(place / 4, place / 4 + TAG_COUNT);

/** Stable, and one pass over rows that are in order already. */
function sortByTime(rowStarts: Int32Array, times: BigInt64Array): void {
  const starts = rowStarts.slice();
  const order = Array.from(starts.keys()).sort((a, b) => (times[a]! < times[b]! ? -1 : +(times[a]! > times[b]!)));
  for (let row = 0; row < order.length; row++) rowStarts[row] = starts[order[row]!]!;
}

/** Sorts packed rows into their columns, and by time if a time column is given. */
export function columnsOfRows(
  blocks: readonly Buffer[],
  types: ReadonlyMap<number, TagType>,
  timeTag: number | undefined,
): Columns {
  const packedBytes = blocks.reduce((sum, { length }) => sum + length, 0);
  const maxRows = Math.ceil(packedBytes / MIN_ROW_BYTES);
  const rowStarts = aligned(layout.INPUT + packedBytes);
  const times = aligned(rowStarts + 4 * maxRows);
  workspace.claim(times + 8 * maxRows);
  blocks.reduce((at, block) => at + block.copy(workspace.bytes, at), layout.INPUT);
  workspace.bytes.fill(0, layout.TAG_COUNTS, layout.TAG_TARGETS);
  const rows = kernel.surveyRows(layout.INPUT, layout.INPUT + packedBytes, timeTag ?? -1, rowStarts, times);
  if (timeTag !== undefined) {
    const { buffer } = workspace.bytes;
    sortByTime(new Int32Array(buffer, rowStarts, rows), new BigInt64Array(buffer, times, rows));
  }

  const [counts, sizes] = [tagTable(layout.TAG_COUNTS), tagTable(layout.TAG_BYTES)];
  const [spellings, targets] = [tagTable(layout.TAG_SPELLINGS), tagTable(layout.TAG_TARGETS)];
  const present = times;
  const valuesPresent = present + types.size * rows;
  const presentEnd = valuesPresent + counts[KEY_TAG]!;
  const byTag = new Map<number, ColumnValues>();
  let free = aligned(presentEnd);
  for (const [tag, { type, isWidened }] of types) {
    const count = counts[tag]!;
    const spelling = isWidened ? layout.SPELL_WIDENED : type === 'string' ? layout.SPELL_PREFIXED : layout.SPELL_AS_IS;
    const end = free + sizes[tag]! + (spelling === layout.SPELL_AS_IS ? 0 : 4 * count);
    const presentStart = tag < KEY_TAG ? present + tag * rows : valuesPresent;
    const levels = { presentStart, presentEnd: tag < KEY_TAG ? presentStart + rows : presentEnd };
    byTag.set(tag, { type, start: free, end, count, ...levels });
    spellings[tag] = spelling;
    targets[tag] = free;
    free = aligned(end + 16);
  }
  workspace.claim(free);
  workspace.bytes.fill(0, present, presentEnd);
  kernel.scatterRows(rowStarts, rows, present, valuesPresent);
  return { rows, byTag, end: free };
}
