import { strict as assert } from 'node:assert';
import { sampleJournal } from '../../../lib/app/sample/sample-journal.js';
import { systemClock as clock } from '../../../lib/core/runtime/clock.js';
import { silentLog as log } from '../../../lib/core/runtime/log.js';
import { unpackRecords } from '../../../lib/pipeline/frames/data-frames.js';
import { parseFrame } from '../../../lib/pipeline/frames/frame.js';
import { keepHouse } from '../../../lib/pipeline/housekeeper/housekeeping.js';
import { ingest } from '../../../lib/pipeline/staging/ingest.js';
import { WAREHOUSE, withCloud } from '../cloud.js';
import { FORWARDER, measure } from '../processes.js';
import { count, median, type Report, times } from '../report.js';
import { byTurns, speedUps, spread, typical } from '../rounds.js';
import { framesOf, longSample, MESSAGES, type Sample, sample } from '../sample.js';

const HOUSEKEEPING_MS = 200;

/** With no loader registered, the forwarder is done once the progress shows everything staged. */
export const forwardSample = (file: string) =>
  withCloud(async (cloud) => {
    const { state } = cloud;
    const records: Buffer[] = [];
    cloud.onRecord = (bytes) => {
      records.push(bytes);
      return ingest(state, bytes, clock);
    };
    await keepHouse({ state, clock, log });
    const housekeeping = setInterval(() => keepHouse({ state, clock, log }), HOUSEKEEPING_MS);
    const args = [file, '--warehouse', WAREHOUSE, '--stream', 'journal'];
    const usage = await measure(FORWARDER, args).finally(() => clearInterval(housekeeping));
    let sent = 0;
    for (const frame of records.map(parseFrame)) {
      if (frame.kind === 'data') sent += (await unpackRecords(frame)).sequences.length;
    }
    return { records, usage, sent };
  });

async function race(report: Report, size: string, { file, rows }: Sample): Promise<void> {
  let bytes = 0;
  const forward = async () => {
    const { records, usage, sent } = await forwardSample(file);
    assert.equal(sent, rows.messages);
    bytes = records.reduce((sum, { length }) => sum + length, 0) / sent;
    return usage;
  };
  const parse = async () => {
    const usage = await measure('test/bench/programs/json-parse.mjs', [file]);
    assert.equal(Number(usage.stdout), rows.messages);
    return usage;
  };
  const [ours, baseline] = await byTurns(forward, parse);

  const what = `The forwarder${size}`;
  report.process(what, typical(ours), rows.messages);
  report.process(`A \`JSON.parse\` loop${size}`, typical(baseline), rows.messages);
  const ratios = speedUps(ours, baseline);
  const { peakMegabytes } = typical(ours);
  report.target(what, "at least 1.6× `JSON.parse`'s rate a CPU-second", spread(ratios, times), median(ratios) >= 1.6);
  report.target(what, 'under 150 MB', `${count(peakMegabytes)} MB`, peakMegabytes < 150);
  report.target(what, 'at most 65 bytes a message', bytes.toFixed(1), bytes <= 65);
}

export async function scaleForwarder(report: Report): Promise<void> {
  await race(report, ', ten times', await longSample());
}

export async function forwarder(report: Report): Promise<void> {
  await race(report, '', await sample());

  // With more orders under way at once, neighbouring lines have less in common.
  const busy = await framesOf(sampleJournal({ seed: 1, messages: MESSAGES, messagesPerSecond: 45_000 }));
  const busyBytes = busy.reduce((sum, frame) => sum + frame.bytes.length, 0) / MESSAGES;
  report.target('Frames of a sample at 45,000/s', 'at most 65 bytes a message', busyBytes.toFixed(1), busyBytes <= 65);
}
