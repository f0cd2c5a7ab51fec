import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { loadSimulator } from './bundle.js';
import { Tally } from './tally.js';

const QUICK_SEEDS = 100;

const simulate = await loadSimulator();

test('the quick set keeps every invariant, recovers, and meets every fault', async () => {
  const tally = new Tally();
  for (let seed = 1; seed <= QUICK_SEEDS; seed++) tally.add(seed, await simulate(seed));
  console.log(String(tally));
  expect(tally.failures).toEqual([]);
  expect(tally.neverFired).toEqual([]);
});

test('a seed replays exactly, whatever ran before it, and another seed does not', async () => {
  const traceOf = async (run, seed) => {
    const hash = createHash('sha256');
    await run(seed, { onTrace: (line) => hash.update(`${line}\n`) });
    return hash.digest('hex');
  };
  const fresh = await loadSimulator();
  const hashes = new Set();
  for (const seed of [1, 2, 3, 4, 5]) {
    const hash = await traceOf(simulate, seed);
    expect(await traceOf(fresh, seed)).toBe(hash);
    hashes.add(hash);
  }
  expect(hashes.size).toBe(5);
});

test('tracing does not change a run', async () => {
  expect(await simulate(6, { onTrace() {} })).toEqual(await simulate(6));
});

// A seed's run changes with the product, so each of these has a direct test too.
test.each([
  [17, "a loader that started 'now' moved its start when it was removed and added again"],
  [42, 'an Iceberg loader that had lost its checkpoint never asked for the end of an old term'],
  [117, 'a good record between two replays was rejected'],
  [758, 'an adopted orders loader held frames of an old term whose log it never asked for'],
  [3591, 'a batch reported success while its records waited in a held-up plan'],
  [6045, 'a restarted follower never sent a last frame again after it was set aside as damaged'],
  [7188, 'a commit that was rolled back and expired before its reply came was repeated with its deleted files'],
  [7437, 'good records were rejected after a replay in a file that had come back late'],
])('seed %i passes, where %s', async (seed) => {
  expect((await simulate(seed)).failure).toBeUndefined();
});
