import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cellReader } from '../../../lib/analysis/export/cells.js';
import { csvOfRows } from '../../../lib/analysis/export/csv-rows.js';
import { hasFragileId, rowsHaveFragileId } from '../../../lib/analysis/export/spreadsheet.js';
import { csvLines } from '../../../lib/analysis/query/csv.js';
import { scanned } from '../../../lib/core/kernel/batch-builder.js';
import { TABLES } from '../../../lib/core/model/columns.js';
import { messageLine, toLines } from '../../support/messages.js';

const { messages } = TABLES;
const cellsOf = cellReader(messages);
const throughLibrary = (lines) => csvLines(cellsOf(lines));

const text = fc.string({ unit: fc.constantFrom(...'aZ019e_,,"\\=-+@ \t\r\n[é＝😀'), maxLength: 4 });
const row = fc.record(
  {
    OrderId: fc.oneof(text, fc.constantFrom('1234567890123456', '123456789012345', '007')),
    UserData: text,
    Quantity: fc.constantFrom('-1.50', '1E+3', '0'),
    Flags: fc.integer(),
    Attributes: fc.array(fc.record({ Key: fc.nat(), Value: fc.option(text) }), { maxLength: 2 }),
  },
  { requiredKeys: [] },
);

test('copied rows are what csv-stringify makes of their cells, and raise the same warning', () => {
  const counts = { rows: 0, spelled: 0, fragile: 0 };
  const spell = (line) => {
    counts.spelled++;
    return throughLibrary(line);
  };
  fc.assert(
    fc.property(fc.array(row, { minLength: 1, maxLength: 4 }), (rows) => {
      const lines = toLines(rows.map(messageLine));
      const batch = scanned({ lines }, messages);
      expect(String(csvOfRows(batch, spell))).toBe(throughLibrary(lines));
      const isFragile = cellsOf(lines).some((cells) => hasFragileId(cells, messages.columns));
      expect(rowsHaveFragileId(batch)).toBe(isFragile);
      counts.rows += rows.length;
      counts.fragile += Number(isFragile);
    }),
    { seed: 1, numRuns: 1500 },
  );
  expect(Math.min(counts.spelled, counts.rows - counts.spelled, counts.fragile)).toBeGreaterThan(300);
});
