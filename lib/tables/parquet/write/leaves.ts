import { WarehouseError } from '../../../core/errors.js';
import { workspace } from '../../../core/kernel/kernel.js';
import type { Field, LeafField, ListField } from '../layout.js';
import type { ColumnValues } from './columns-of-rows.js';

/** One leaf column in the file's row order, as Parquet's levels describe it. */
export interface Leaf {
  readonly values: ColumnValues;
  readonly field: LeafField;
  readonly pathInFile: readonly string[];
  readonly maxDefinition: number;
  readonly definitions: Uint8Array;
  /** Only inside a list. */
  readonly repetitions: Uint8Array | undefined;
}

/** The attributes of all rows. */
type ListColumns = Readonly<Record<'lengths' | 'keys' | 'values', ColumnValues>>;

const levelOf = (field: Field): number => (field.required ? 0 : 1);

/** A copy, since the kernel's memory may grow while the column is encoded. */
const presenceOf = ({ presentStart, presentEnd }: ColumnValues): Uint8Array =>
  new Uint8Array(workspace.bytes.subarray(presentStart, presentEnd));

function refuseNulls(field: Field, { count, presentStart, presentEnd }: ColumnValues): void {
  if (!field.required || count === presentEnd - presentStart) return;
  throw new WarehouseError(`The Iceberg table requires ${field.path}, but a row has no value for it.`, {
    remedy: 'Make that field optional in the table, or load into another table.',
  });
}

export function flatLeaf(field: LeafField, values: ColumnValues): Leaf {
  refuseNulls(field, values);
  const definitions = field.required ? new Uint8Array(values.count) : presenceOf(values);
  return {
    field,
    pathInFile: [field.name],
    values,
    maxDefinition: levelOf(field),
    definitions,
    repetitions: undefined,
  };
}

interface ListLevels {
  readonly repetitions: Uint8Array;
  readonly keys: Uint8Array;
  readonly values: Uint8Array;
}

/** A level for each attribute, and one for each row that has none. Gives how many there are. */
function fillLevels({ lengths, values }: ListColumns, list: ListField, levels: ListLevels): number {
  const emptyList = levelOf(list);
  const element = elementLevelOf(list);
  const keyLevel = element + levelOf(list.key);
  const valueStep = levelOf(list.value);
  const [hasList, hasValue] = [presenceOf(lengths), presenceOf(values)];
  let at = 0;
  for (let row = 0, found = lengths.start / 4, attribute = 0; row < hasList.length; row++) {
    const isNull = hasList[row] === 0;
    const length = isNull ? 0 : workspace.words[found++]!;
    if (length === 0) {
      levels.keys[at] = isNull ? 0 : emptyList;
      levels.values[at++] = isNull ? 0 : emptyList;
    }
    for (let index = 0; index < length; index++, at++) {
      levels.repetitions[at] = index === 0 ? 0 : 1;
      levels.keys[at] = keyLevel;
      levels.values[at] = element + (hasValue[attribute++]! & valueStep);
    }
  }
  return at;
}

const elementLevelOf = (list: ListField): number => levelOf(list) + 1 + levelOf(list.element);

/** The leaves of `Key` and `Value`. */
export function listLeaves(list: ListField, columns: ListColumns): Leaf[] {
  const { lengths, keys, values } = columns;
  refuseNulls(list, lengths);
  refuseNulls(list.value, values);
  const room = () => new Uint8Array(lengths.presentEnd - lengths.presentStart + keys.count);
  const levels = { repetitions: room(), keys: room(), values: room() };
  const levelCount = fillLevels(columns, list, levels);
  const leafOf = (field: LeafField, own: ColumnValues, definitions: Uint8Array): Leaf => ({
    field,
    pathInFile: [list.name, 'list', list.element.name, field.name],
    values: own,
    maxDefinition: elementLevelOf(list) + levelOf(field),
    definitions: definitions.subarray(0, levelCount),
    repetitions: levels.repetitions.subarray(0, levelCount),
  });
  return [leafOf(list.key, keys, levels.keys), leafOf(list.value, values, levels.values)];
}
