import { isUtf8 } from 'node:buffer';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { sampleJournal } from '../../../lib/app/sample/sample-journal.js';
import { scanned } from '../../../lib/core/kernel/batch-builder.js';
import { spellOut } from '../../../lib/core/kernel/kernel.js';
import { LineScanner } from '../../../lib/core/kernel/line-scanner.js';
import { MESSAGE, MESSAGE_COLUMNS, TABLES } from '../../../lib/core/model/columns.js';
import * as values from '../../../lib/core/model/json-values.js';
import { fromLines, messageLine, toLines } from '../../support/messages.js';
import { decode, encode, formatOf } from '../../tables/parquet/fixtures.js';

const RUNS = { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 2000) };
const SAMPLE = fromLines(Buffer.concat([...sampleJournal({ seed: 3, messages: 400 })]));

const scanner = new LineScanner(TABLES.messages);
const abbreviated = (lines) => scanned({ lines }, TABLES.messages).abbreviated;
const withJson = (name, json) =>
  Buffer.concat(
    `${messageLine({ [name]: '?' }).replace(/"?\?"?/, '?')}\n`
      .split(/(\?)/)
      .map((part) => (part === '?' ? json : Buffer.from(part))),
  );

const edits = (alphabet) =>
  fc.array(fc.tuple(fc.nat(), fc.nat(1), fc.constantFrom('', '\0', '\xff', ...alphabet)), { maxLength: 3 });
const edited = (text, changes) =>
  Buffer.from(
    changes.reduce((each, [place, removed, added]) => {
      const at = place % (each.length + 1);
      return each.slice(0, at) + added + each.slice(at + removed);
    }, text),
    'latin1',
  );

describe('the scanner', { timeout: 3_600_000 }, () => {
  // The general parser checks single values in JavaScript, and the kernel must take every line that it writes.
  test.each([
    ['Sequence', values.longEnd, '0189-', ['0', '9007199254740991', '9007199254740992', '18446744073709551617']],
    ['Flags', values.intEnd, '0789-', ['-0', '2147483647', '-2147483648', '-2147483649', '18446744073709551617']],
    ['Quantity', values.decimalEnd, '019.-+eE', ['0', '-1.5E-100', '1e+9', `${'9'.repeat(50)}.${'1'.repeat(49)}`]],
    ['OrderUnknown', values.booleanEnd, 'truefals', ['true', 'false']],
    ['Reason', values.stringEnd, '"\\/bfnrtuAgG0:@`\x1f\x7f', ['""', '"\\u00e9\\n"', `"${'a'.repeat(13)}\\\\\\"b"`]],
    [
      'Timestamp',
      values.timestampEnd,
      '0123456789-:. /"',
      ['2024-02-29 23:59:59.999', '1900-02-28 20:50:50.123456789', '0001-10-31 00:00:00.0000'].map((at) => `"${at}"`),
    ],
    [
      'Attributes',
      values.attributesEnd,
      '[]{},:"1nK',
      ['[]', '[{"Key":1,"Value":null}]', '[{"Key":-2147483648,"Value":"a"},{"Key":0,"Value":"\\""}]'],
    ],
  ])('takes just the %s values that the general parser calls canonical', (name, valueEnd, alphabet, originals) => {
    const verdicts = new Set();
    fc.assert(
      fc.property(fc.constantFrom(...originals), edits(alphabet), (original, changes) => {
        const json = edited(original, changes);
        const isCanonical = valueEnd(json, 0) === json.length;
        const line = withJson(name, json);
        expect(scanner.load(line).scan(0) === line.length && scanner.extrasStart < 0).toBe(isCanonical);
        verdicts.add(isCanonical);
      }),
      { ...RUNS, numRuns: 2 * RUNS.numRuns },
    );
    expect(verdicts.size).toBe(2);
  });

  test('refuses a change to any byte of any key', () => {
    const line = toLines([messageLine()]);
    for (const { name } of MESSAGE_COLUMNS) {
      const start = line.indexOf(`"${name}":`) - 1;
      for (let at = start; at < start + name.length + 4; at++) {
        expect(scanner.load(Buffer.from(line).fill(line[at] ^ 1, at, at + 1)).scan(0)).toBe(-1);
      }
    }
  });

  test('finds the same values wherever its copy of the lines happens to end', () => {
    const second = messageLine({ Sequence: 1234567, Flags: 77, Quantity: '123.456', Attributes: [] });
    for (let length = 0; length < 2100; length++) {
      const lines = toLines([messageLine({ Reason: 'r'.repeat(length) }), second, second]);
      const start = scanner.load(lines).scan(0);
      expect(scanner.text(MESSAGE.Reason)).toHaveLength(length);
      scanner.expectHead(start, MESSAGE.Sequence);
      expect(scanner.long(MESSAGE.Sequence)).toBe(1234567);
      expect(scanner.scan(start)).toBe(start + second.length + 1);
      expect([scanner.json(MESSAGE.Quantity), scanner.json(MESSAGE.Flags)]).toEqual(['123.456', '77']);
    }
  });

  test('is not disturbed by another that takes turns with it', () => {
    const [first, second] = [SAMPLE, SAMPLE.toReversed()].map((lines) => ({
      lines,
      own: new LineScanner(TABLES.messages).load(toLines(lines)),
      at: 0,
    }));
    for (const index of SAMPLE.keys()) {
      for (const each of [first, second]) each.at = each.own.scan(each.at);
      for (const { own, lines } of [first, second]) {
        expect(own.text(MESSAGE.OrderId)).toBe(JSON.parse(lines[index]).OrderId);
      }
    }
  });
});

describe('abbreviation', { timeout: 3_600_000 }, () => {
  test('keeps the layout of version 1', () => {
    const line = messageLine({ Term: 7, Quantity: '1.50', Flags: 0, UserData: '' });
    const head = '\t7\t"OrderNewRequest"\t1\t"2026-03-02 09:30:00.000"\t"DESK"\t"VENUE"\t"X"';
    const rest = `${'\t'.repeat(20)}1.50${'\t'.repeat(23)}false\t\t\t0\t""\tnull}\n`;
    expect(String(abbreviated(toLines([line])))).toBe(head + rest);
  });

  test('gives back every byte of canonical lines, with unknown fields too, and refuses any other line', () => {
    const line = fc
      .tuple(fc.constantFrom(...SAMPLE), fc.constantFrom('}', ',"Extra":{"a":\t1}}'), edits('",:\t\\{}n1'))
      .map(([text, end, changes]) => Buffer.concat([edited(text.slice(1, -1) + end, changes), Buffer.from('\n')]))
      .map((rest) => Buffer.concat([Buffer.from('{'), rest]));
    const verdicts = new Set();
    fc.assert(
      fc.property(fc.array(line, { minLength: 1, maxLength: 4 }), (each) => {
        const lines = Buffer.concat(each);
        const isCanonical = each.every((one) => scanner.load(one).scan(0) === one.length);
        if (isCanonical) expect(spellOut(abbreviated(lines), TABLES.messages, lines.length).equals(lines)).toBe(true);
        else expect(() => abbreviated(lines)).toThrow(/not in Ember's JSON layout/);
        verdicts.add(isCanonical);
      }),
      RUNS,
    );
    expect(verdicts.size).toBe(2);
  });

  test('that is damaged is refused, or stays within the declared size', () => {
    const lines = toLines(SAMPLE.slice(0, 3));
    const text = abbreviated(lines).toString('latin1');
    const outcomes = new Set();
    fc.assert(
      fc.property(edits('\t\n"1'), (changes) => {
        const spelled = spellOut(edited(text, changes), TABLES.messages, lines.length);
        expect(spelled?.length ?? 0).toBeLessThanOrEqual(lines.length);
        outcomes.add(spelled === undefined);
      }),
      RUNS,
    );
    expect(outcomes.size).toBe(2);
  });

  test('that expands as far as any can stays within the memory, and within the declared size', () => {
    const shortest = `\t1\t\t1\t1${'\t'.repeat(51)}\n`;
    expect(spellOut(Buffer.from(shortest.repeat(100_000)), TABLES.messages, 8_000_000)).toBeUndefined();
  });
});

describe('packing', () => {
  const format = formatOf('plain');

  test('gives a string with any escapes the text that JSON.parse gives it', async () => {
    const unit = fc.oneof(
      fc.constantFrom('\\"', '\\\\', '\\/', '\\b', '\\f', '\\n', '\\r', '\\t', 'u', 'é', '😀'),
      fc
        .oneof(fc.nat(0xffff), fc.integer({ min: 0xd7fe, max: 0xe001 }), fc.constantFrom(0x7f, 0x80, 0x7ff, 0x800))
        .map((code) => `\\u${code.toString(16).padStart(4, '0')}`),
    );
    const texts = fc.sample(fc.string({ unit, maxLength: 12 }), RUNS).map((text) => `"${text}"`);
    const file = await encode(format, Buffer.concat(texts.map((json) => withJson('Reason', Buffer.from(json)))));
    const stored = await decode(format, file.body);
    expect(isUtf8(stored)).toBe(true);
    expect(fromLines(stored).map((line) => JSON.parse(line).Reason)).toEqual(
      texts.map((json) => JSON.parse(json).toWellFormed()),
    );
  });

  test('takes a line that is larger than the memory that the kernel begins with', async () => {
    const lines = toLines([SAMPLE[0], messageLine({ UserData: 'u'.repeat(9_000_000) }), SAMPLE[1]]);
    expect((await decode(format, (await encode(format, lines)).body)).equals(format.asStored(lines))).toBe(true);
    expect(scanner.load(lines).scan(SAMPLE[0].length + 1)).toBe(lines.length - SAMPLE[1].length - 1);
  });
});
