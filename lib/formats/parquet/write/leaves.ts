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
export interface ListColumns {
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

/** The leaves of `Key` and `Value`. */
export function listLeaves(list: ListField, { lengths, keys, values }: ListColumns, rowOrder: Int32Array): Leaf[] {
  const rows = rowOrder.length;
  refuseNulls(list, lengths, rows);
  refuseNulls(list.value, values, keys.valueCount);
  const firstSlots = new Int32Array(rows + 1);
  let levelCount = 0;
  for (let row = 0; row < rows; row++) {
    const id = lengths.idAt(row);
    const length = id === NULL_ID ? 0 : lengths.firstWordOf(id);
    firstSlots[row + 1] = firstSlots[row]! + length;
    levelCount += Math.max(length, 1);
  }

  const emptyList = levelOf(list);
  const nullField = emptyList + 1 + levelOf(list.element);
  const leafOf = (field: LeafField, column: ValueColumn): Leaf => {
    const maxDefinition = nullField + levelOf(field);
    const ids = new Int32Array(column.valueCount);
    const definitions = new Uint8Array(levelCount);
    const repetitions = new Uint8Array(levelCount);
    for (let index = 0, at = 0, found = 0; index < rows; index++) {
      const row = rowOrder[index]!;
      const first = firstSlots[row]!;
      const end = firstSlots[row + 1]!;
      if (first === end) definitions[at++] = lengths.idAt(row) === NULL_ID ? 0 : emptyList;
      for (let slot = first; slot < end; slot++, at++) {
        const id = column.idAt(slot);
        if (id !== NULL_ID) ids[found++] = id;
        definitions[at] = id === NULL_ID ? nullField : maxDefinition;
        repetitions[at] = slot === first ? 0 : 1;
      }
    }
    const pathInFile = [list.name, 'list', list.element.name, field.name];
    return { field, pathInFile, column, ids, maxDefinition, definitions, repetitions };
  };
  return [leafOf(list.key, keys), leafOf(list.value, values)];
}
