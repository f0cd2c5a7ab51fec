import { parse } from 'lossless-json';
import { expect, test } from 'vitest';
import { sampleJournal } from '../../../lib/app/sample/sample-journal.js';
import { BatchBuilder, scanned } from '../../../lib/core/kernel/batch-builder.js';
import { RowCursor } from '../../../lib/core/kernel/scanned-batch.js';
import { TABLES } from '../../../lib/core/model/columns.js';
import { joinBatches, recordsBetween } from '../../../lib/core/model/records.js';
import { Fold } from '../../../lib/orders/fold.js';
import { fromLines, messageLine, toLines } from '../../support/messages.js';

const { messages } = TABLES;
const SAMPLE = Buffer.concat([...sampleJournal({ seed: 5, messages: 1500, messagesPerSecond: 0.01 })]);

function expectPlacesToMatchLines(batch) {
  const { columns, timeColumn, sequenceColumn } = batch.schema;
  const lines = fromLines(batch.lines);
  expect(lines).toHaveLength(batch.sequences.length);
  const row = new RowCursor();
  for (const [index, line] of lines.entries()) {
    const parsed = parse(line);
    const values = columns.map(({ name }) => (String(parsed[name]) === '-2147483648' ? null : parsed[name]));
    row.moveTo(batch, index);
    const found = columns.map((_, field) =>
      parse(row.text.toString('utf8', row.start(field), row.end(field)) || 'null'),
    );
    expect([found, row.hour, row.type, batch.sequences[index]]).toEqual([
      values,
      Math.floor(Date.parse(`${values[timeColumn]}Z`) / 3_600_000),
      parsed.Type,
      Number(values[sequenceColumn]),
    ]);
  }
}

test('a scan finds the values, hours and types that a JSON parser finds', () => {
  const unusual = [
    messageLine({ Timestamp: '1969-12-31 23:59:59.999', Flags: -1, Reason: 'tab\t"quote" é', Attributes: [] }),
    messageLine({ Timestamp: '2024-02-29 00:00:00.000001', UserData: 'u'.repeat(200_000) }),
    `${messageLine({ Attributes: [{ Key: 1, Value: null }] }).slice(0, -1)},"Extra":\t[1]}`,
  ];
  expectPlacesToMatchLines(scanned({ lines: Buffer.concat([SAMPLE, toLines(unusual)]) }, messages));
});

test.each(['orders', 'ledger'])("the fold's rows of %s, which nothing scans, have the right places", (table) => {
  const rows = new Fold().apply(scanned({ lines: SAMPLE }, messages), { ledger: true })[table];
  expect(rows.sequences.length).toBeGreaterThan(300);
  expectPlacesToMatchLines(rows);
});

test('a batch that is cut and joined again has the same lines and places', () => {
  const batch = scanned({ lines: SAMPLE }, messages);
  const cuts = [0, 1, 129, 700, Infinity];
  const joined = joinBatches(cuts.slice(1).map((last, index) => recordsBetween(batch, cuts[index], last)));
  expect(joined.lines.equals(SAMPLE)).toBe(true);
  expect(joined.ends).toEqual(batch.ends);
  expectPlacesToMatchLines(joined);
});

test('CRLF gives the rows of LF wherever the window ends, and only if it is allowed', () => {
  const builder = new BatchBuilder(messages);
  for (let length = 0; length < 1200; length++) {
    const lines = [messageLine({ Reason: 'r'.repeat(length) }), messageLine({ Sequence: 2 })];
    const saved = Buffer.from(lines.map((line) => `${line}\r\n`).join(''));
    expect(builder.scan(saved, 0, saved.length)).toBe(0);
    expect(builder.scan(saved, 0, saved.length, { mayEndInCrlf: true })).toBe(saved.length);
    expect(fromLines(builder.take().lines)).toEqual(lines);
  }
});

test('a scan ends before a row that is refused, and the next goes on from there', () => {
  const builder = new BatchBuilder(messages);
  const middle = builder.scan(SAMPLE, 0, SAMPLE.length, { accepts: (_, lineEnd) => lineEnd < 500_000 });
  expect(middle).toBe(SAMPLE.lastIndexOf('\n', 499_998) + 1);
  builder.scan(SAMPLE, middle, SAMPLE.length);
  expect(builder.take().lines.equals(SAMPLE)).toBe(true);
});
