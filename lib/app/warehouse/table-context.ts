import type { Clock, Random } from '../../core/runtime/clock.js';
import type { Log } from '../../core/runtime/log.js';
import type { PartitionCatalog } from '../../tables/plain-table.js';

export interface TableContext {
  /** What a relative location lies under. */
  readonly warehouseLocation: string;
  readonly clock: Clock;
  readonly random: Random;
  readonly log: Log;
  readonly partitions?: PartitionCatalog;
}
