/** `ulimit -v` and systemd's `LimitAS` limit the addresses that a process reserves, and not the memory that it uses. */

import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';

/** Node reserves up to 1.4 GB for its first thread, and up to 0.6 GB for each other, before they do any work. */
const BYTES_A_THREAD = 2 * 2 ** 30;

function readLimit(): number | undefined {
  try {
    return Number(/^Max address space +(\d+)/m.exec(readFileSync('/proc/self/limits', 'utf8'))?.[1]) || undefined;
  } catch {
    return undefined;
  }
}

/** Undefined if there is no limit, or the system is not Linux. */
export const addressLimitBytes = readLimit();

export const ADDRESS_LIMIT_REMEDY =
  "Raise or remove `ulimit -v` (systemd's LimitAS). To limit memory, use a cgroup (systemd's MemoryMax).";

export const usableCores = (): number =>
  Math.min(availableParallelism(), Math.max(1, Math.floor((addressLimitBytes ?? Infinity) / BYTES_A_THREAD)));
