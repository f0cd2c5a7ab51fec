import { WarehouseError } from '../../../errors.js';
import type { Field, LeafField, ListField } from '../layout.js';
import { NULL_ID, type ValueColumn } from './value-column.js';

/** One leaf column in the file's row order, as Parquet's levels describe it. */
export interface Leaf {
  readonly field: LeafField;
  readonly pathInFile: readonly string[];
  readonly column: ValueColumn;
  /** The ids of the values that are not null. */
  readonly ids: Int32Array;
  readonly maxDefinition: number;
  readonly definitions: Uint8Array;
  /** Only inside a list. */
  readonly repetitions: Uint8Array | undefined;
}

/** The attributes of all rows. Keys and values have a slot for each attribute, in the order of arrival. */
interface ListColumns {
  readonly lengths: ValueColumn;
  readonly keys: ValueColumn;
  readonly values: ValueColumn;
}

const levelOf = (field: Field): number => (field.required ? 0 : 1);

function refuseNulls(field: Field, column: ValueColumn, slots: number): void {
  if (!field.required || column.valueCount === slots) return;
  throw new WarehouseError(`The Iceberg table requires ${field.path}, but a row has no value for it.`, {
    remedy: 'Make that field optional in the table, or load into another table.',
  });
}

function gatherRows(
  column: ValueColumn,
  rowOrder: Int32Array,
  ids: Int32Array,
  definitions: Uint8Array,
  level: number,
): void {
  for (let index = 0, found = 0; found < ids.length; index++) {
    const id = column.idAt(rowOrder[index]!);
    if (id === NULL_ID) continue;
    ids[found++] = id;
    definitions[index] = level;
  }
}

export function flatLeaf(field: LeafField, column: ValueColumn, rowOrder: Int32Array): Leaf {
  refuseNulls(field, column, rowOrder.length);
  const ids = new Int32Array(column.valueCount);
  const definitions = new Uint8Array(rowOrder.length);
  const maxDefinition = levelOf(field);
  gatherRows(column, rowOrder, ids, definitions, maxDefinition);
  return { field, pathInFile: [field.name], column, ids, maxDefinition, definitions, repetitions: undefined };
}

/** For each row, the slot of its first attribute, and at the end the number of slots. */
function firstSlotsOf(lengths: ValueColumn, rows: number): Int32Array {
  const firstSlots = new Int32Array(rows + 1);
  for (let row = 0; row < rows; row++) {
    const id = lengths.idAt(row);
    firstSlots[row + 1] = firstSlots[row]! + (id === NULL_ID ? 0 : lengths.firstWordOf(id));
  }
  return firstSlots;
}

const NULL_LIST = -1;
const EMPTY_LIST = -2;

/** For each level, in the file's order: its attribute's slot, or what its row has instead. Gives how many there are. */
function listSlots(lengths: ValueColumn, rowOrder: Int32Array, slots: Int32Array, repetitions: Uint8Array): number {
  const firstSlots = firstSlotsOf(lengths, rowOrder.length);
  let at = 0;
  for (let index = 0; index < rowOrder.length; index++) {
    const row = rowOrder[index]!;
    const first = firstSlots[row]!;
    const end = firstSlots[row + 1]!;
    if (first === end) slots[at++] = lengths.idAt(row) === NULL_ID ? NULL_LIST : EMPTY_LIST;
    for (let slot = first; slot < end; slot++, at++) {
      slots[at] = slot;
      repetitions[at] = slot === first ? 0 : 1;
    }
  }
  return at;
}

function gatherSlots(
  column: ValueColumn,
  slots: Int32Array,
  { ids, definitions, maxDefinition }: Leaf,
  emptyList: number,
  nullField: number,
): void {
  for (let at = 0, found = 0; at < definitions.length; at++) {
    const slot = slots[at]!;
    if (slot < 0) {
      definitions[at] = slot === NULL_LIST ? 0 : emptyList;
    } else {
      const id = column.idAt(slot);
      if (id !== NULL_ID) ids[found++] = id;
      definitions[at] = id === NULL_ID ? nullField : maxDefinition;
    }
  }
}

/** The leaves of `Key` and `Value`. */
export function listLeaves(list: ListField, { lengths, keys, values }: ListColumns, rowOrder: Int32Array): Leaf[] {
  refuseNulls(list, lengths, rowOrder.length);
  refuseNulls(list.value, values, keys.valueCount);
  const slots = new Int32Array(rowOrder.length + keys.valueCount);
  const repetitions = new Uint8Array(slots.length);
  const levelCount = listSlots(lengths, rowOrder, slots, repetitions);
  const emptyList = levelOf(list);
  const nullField = emptyList + 1 + levelOf(list.element);
  const leafOf = (field: LeafField, column: ValueColumn): Leaf => {
    const leaf = {
      field,
      pathInFile: [list.name, 'list', list.element.name, field.name],
      column,
      ids: new Int32Array(column.valueCount),
      maxDefinition: nullField + levelOf(field),
      definitions: new Uint8Array(levelCount),
      repetitions: repetitions.subarray(0, levelCount),
    };
    gatherSlots(column, slots, leaf, emptyList, nullField);
    return leaf;
  };
  return [leafOf(list.key, keys), leafOf(list.value, values)];
}
