import { randomBytes } from 'node:crypto';
import { brotliCompressSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { packRecords, unpackRecords } from '../../../lib/pipeline/frames/data-frames.js';
import { buildFrame, DamagedFrameError, parseFrame } from '../../../lib/pipeline/frames/frame.js';
import { packRejects, unpackHeartbeat, unpackRejects } from '../../../lib/pipeline/frames/notices.js';
import { batchOf, linesFrom } from '../../support/memory-warehouse.js';
import { messageLine, TERM, toLines } from '../../support/messages.js';

const FUZZ_RUNS = Number(process.env.FUZZ_RUNS ?? 2000);

test('records come out of a frame as they went in', async () => {
  const records = fc.array(fc.tuple(fc.integer({ min: 1, max: 2 ** 40 }), fc.string({ unit: 'binary' })), {
    minLength: 1,
  });
  await fc.assert(
    fc.asyncProperty(fc.maxSafeNat(), fc.nat(), records, async (Term, after, steps) => {
      let Sequence = after;
      const batch = batchOf(
        steps.map(([step, Reason]) => {
          Sequence += step;
          return messageLine({ Term, Sequence, Reason });
        }),
      );
      const [{ bytes }] = await packRecords(batch, after);
      const frame = parseFrame(bytes);
      expect(frame).toMatchObject({ kind: 'data', term: Term, after, last: Sequence, count: steps.length });
      const { lines, term, sequences, ends } = await unpackRecords(frame);
      expect(lines.equals(batch.lines)).toBe(true);
      expect(batch).toMatchObject({ term, sequences, ends });
    }),
    { seed: 1 },
  );
});

test('frames that are packed at the same time, in memory that is reused, keep their own records', async () => {
  const batches = [1, 2, 3, 4].map((first) => batchOf(linesFrom(first * 10_000, first * 10_000 + 4_000)));
  for (const round of [batches, batches.toReversed()]) {
    const frames = await Promise.all(round.map((batch) => packRecords(batch, 0)));
    for (const [index, [frame]] of frames.entries()) {
      expect((await unpackRecords(frame)).lines.equals(round[index].lines)).toBe(true);
    }
  }
});

test('the header keeps the layout of version 1', () => {
  const header = { term: 1, after: 2, last: 9, count: 3, expandedBytes: 4, lastHash: 'aabbccddeeff0011' };
  const { bytes } = buildFrame({ kind: 'data', ...header }, Buffer.from('x'));
  const numbers = ['0000000000000001', '0000000000000002', '0000000000000009', '00000003', '00000004'];
  expect(bytes.toString('hex', 0, 46)).toBe(`454d42570100${numbers.join('')}aabbccddeeff0011`);
  expect(bytes.length).toBe(63);
});

test('records that will not compress are spread over frames under 1 MiB, with no hole between them', async () => {
  const lines = linesFrom(1, 12).map((line) =>
    line.replace('"UserData":null', `"UserData":"${randomBytes(300_000).toString('base64')}"`),
  );
  const frames = await packRecords(batchOf(lines), 0);
  expect(Math.max(...frames.map(({ bytes }) => bytes.length))).toBeLessThan(1024 * 1024);
  expect(frames.map(({ after }) => after)).toEqual([0, ...frames.slice(0, -1).map(({ last }) => last)]);
  const batches = await Promise.all(frames.map(unpackRecords));
  expect(Buffer.concat(batches.map((batch) => batch.lines)).equals(toLines(lines))).toBe(true);
});

test('a change to any byte is noticed', async () => {
  const [{ bytes }] = await packRecords(batchOf(linesFrom(1, 3)), 0);
  for (let index = 0; index < bytes.length; index++) {
    const changed = Buffer.from(bytes);
    changed[index] ^= 0x10;
    expect(() => parseFrame(changed)).toThrow(DamagedFrameError);
    expect(() => parseFrame(bytes.subarray(0, index))).toThrow(DamagedFrameError);
  }
});

test('a payload never expands past its declared size, and that size has a cap', async () => {
  const bomb = brotliCompressSync(Buffer.alloc(20_000_000), { params: { 1: 1 } });
  const header = { kind: 'data', term: TERM, last: 1, count: 1 };
  await expect(unpackRecords(buildFrame({ ...header, expandedBytes: 1000 }, bomb))).rejects.toThrow(/declared size/);
  expect(() => parseFrame(buildFrame({ ...header, expandedBytes: 20_000_000 }, bomb).bytes)).toThrow(DamagedFrameError);
});

test('a notice that is shorter than it declares is refused', async () => {
  const [frame] = await packRejects([{ file: 'a', line: 1, reason: 'r', bytes: Buffer.from('x') }]);
  await expect(unpackRejects({ ...frame, expandedBytes: frame.expandedBytes + 1 })).rejects.toThrow(/shorter/);
});

test('rejected lines keep their bytes, valid text or not', async () => {
  const rejects = [Buffer.from('é{'), Buffer.of(0xff, 0, 10)].map((bytes, line) => ({
    file: 'a',
    line,
    reason: 'r',
    bytes,
  }));
  const [frame] = await packRejects(rejects);
  expect(await unpackRejects(parseFrame(frame.bytes))).toEqual(rejects);
});

test('a frame with a right checksum and wrong contents is refused clearly, or else is what it claims', async () => {
  const open = { data: unpackRecords, rejects: unpackRejects, heartbeat: unpackHeartbeat };
  const originals = {
    data: toLines(linesFrom(1, 3)),
    rejects: Buffer.from('[{"file":"a","line":1,"reason":"r","bytes":"AA=="}]'),
    heartbeat: Buffer.from('[{"sentAtMs":1,"following":true}]'),
  };
  const edits = fc.array(fc.tuple(fc.oneof(fc.nat(70), fc.nat()), fc.nat(255)), { maxLength: 3 });
  const small = fc.nat(4);
  const header = fc.record({ after: small, last: small, count: small }, { requiredKeys: [] });
  const outcomes = new Set();
  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...Object.keys(open)),
      edits,
      edits,
      header,
      async (kind, inside, outside, changes) => {
        const edit = (bytes, list) =>
          list.reduce(
            (copy, [at, byte]) => copy.fill(byte, at % copy.length, (at % copy.length) + 1),
            Buffer.from(bytes),
          );
        const content = edit(originals[kind], inside);
        const payload = edit(brotliCompressSync(content, { params: { 1: 1 } }), outside.slice(2));
        const fields = {
          kind,
          term: TERM,
          last: 3,
          count: kind === 'data' ? 3 : 1,
          expandedBytes: content.length,
          ...changes,
        };
        try {
          const opened = await open[kind](parseFrame(buildFrame(fields, payload).bytes));
          if (kind === 'data')
            expect([opened.sequences.length, opened.sequences.at(-1)]).toEqual([fields.count, fields.last]);
          outcomes.add('opened');
        } catch (error) {
          expect(error).toBeInstanceOf(DamagedFrameError);
          outcomes.add('refused');
        }
      },
    ),
    { seed: 2, numRuns: FUZZ_RUNS },
  );
  expect(outcomes.size).toBe(2);
}, 3_600_000);
