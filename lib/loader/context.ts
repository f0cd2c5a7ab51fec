import type { LoaderSettings } from '../config/settings.js';
import type { Table } from '../formats/table.js';
import type { RecordBatch } from '../model/records.js';
import type { Clock } from '../runtime/clock.js';
import type { Log } from '../runtime/log.js';
import type { Store } from '../store/store.js';

/** A loader's settings, with its table opened. */
export interface LoaderTable {
  readonly settings: LoaderSettings;
  readonly table: Table;
}

export interface LoaderContext extends LoaderTable {
  readonly state: Store;
  readonly clock: Clock;
  readonly log: Log;
  /** The records of the staged frame with this key, in parts, if this process has them already. */
  readonly recordsAtHand?: (key: string) => readonly RecordBatch[] | undefined;
}

export interface PassResult {
  commits: number;
  rows: number;
  rounded: number;
  clamped: number;
  /** When to pass again even if no frame arrives. 0 means at once. */
  dueInMs?: number;
}
