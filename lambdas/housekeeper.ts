import { setting } from '../lib/lambda/environment.js';
import { log, publish } from '../lib/lambda/runtime.js';
import { housekeeperTurns } from '../lib/lambda/workers.js';
import { systemClock } from '../lib/runtime/clock.js';
import { openStore } from '../lib/store/open-store.js';

const takeTurn = housekeeperTurns({ state: await openStore(setting('EMBER_STATE')), clock: systemClock, log });

export async function handler(): Promise<void> {
  publish(await takeTurn());
}
