import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { DRAFTS_FOLDER } from '../../../lib/store/drafts.js';
import { ignoring } from '../../../lib/store/file-errors.js';
import { startHttpProxy } from './proxies.js';

const LONGEST_DELAY_MS = 20;
/** A process that writes nothing for so long may have no work left. */
const FEED_AFTER_MS = 1000;

// A witness gives a process its environment, and counts the writes that it is seen to begin.

/** A draft's name begins with the id of its writer. */
export function folderWitness(folder) {
  const seen = new Set();
  const draftsIn = (root) => ignoring(['ENOENT'], () => readdirSync(join(root, DRAFTS_FOLDER))) ?? [];
  return {
    writesSoFar(pid) {
      for (const name of [folder, join(folder, 'iceberg')].flatMap(draftsIn)) {
        if (name.startsWith(`${pid}-`) && name.endsWith('.tmp')) seen.add(name);
      }
      return seen.size;
    },
  };
}

export async function proxyWitness(target, variable, isWrite) {
  let writes = 0;
  const proxy = await startHttpProxy(target, (request, passOn) => {
    if (isWrite(request)) writes++;
    return passOn();
  });
  return { env: { [variable]: proxy.url }, writesSoFar: () => writes };
}

/** Kills a process shortly after its nth write, so never during start-up. False if it finished its work first. */
export async function killAtWork({ child, done }, { witness, nthWrite, dice, journal }) {
  let writes = witness.writesSoFar(child.pid);
  const goal = writes + nthWrite;
  for (let activeAtMs = Date.now(); writes < goal && child.exitCode === null && !child.signalCode; await sleep(2)) {
    const before = writes;
    writes = witness.writesSoFar(child.pid);
    if (writes === before && Date.now() - activeAtMs < FEED_AFTER_MS) continue;
    if (writes === before) journal.grow(5);
    activeAtMs = Date.now();
  }
  await sleep(dice.between(0, LONGEST_DELAY_MS));
  child.kill('SIGKILL');
  const { signal, status, stderr } = await done;
  if (signal !== 'SIGKILL') expect(status, stderr).toBe(0);
  return signal === 'SIGKILL';
}
