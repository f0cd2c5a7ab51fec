import { expect, test } from 'vitest';
import { loadSimulator } from './bundle.js';
import { PLANTED_BUGS } from './planted-bugs.js';

/** Any change to the product's calls gives a seed another run. The next seeds then stand in for it, more slowly. */
const SPARE_SEEDS = 400;

test.each(Object.keys(PLANTED_BUGS))('the simulator catches %s', async (name) => {
  const { substitutions, seed, faults, caughtBy } = PLANTED_BUGS[name];
  const simulate = await loadSimulator(substitutions);
  let failure = '';
  for (let spare = 0; spare <= SPARE_SEEDS && !caughtBy.test(failure); spare++) {
    failure = (await simulate(seed + spare, { only: faults })).failure ?? failure;
  }
  expect(failure).toMatch(caughtBy);
});

test('a bug whose place in the source is gone is an error, not a pass', async () => {
  const gone = { file: 'lib/loader/commit.ts', from: 'no such text', to: '' };
  await expect(loadSimulator([gone])).rejects.toThrow(/0 times, not once/);
});
