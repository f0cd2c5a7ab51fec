import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { UsageError } from '../errors.js';
import { type Clock, systemClock } from '../runtime/clock.js';
import type { Log } from '../runtime/log.js';
import type { Store } from '../store/store.js';
import { fileJournal } from './file-journal.js';
import { unlessMissing } from './file-listing.js';
import type { Journal } from './journal.js';
import { Novelties } from './novelties.js';
import { SeekPoints } from './seek-points.js';
import { streamJournal } from './stream-journal.js';

export interface JournalOptions {
  /** For records that have none. */
  readonly term?: number;
  /** Where to keep seek points between runs. Losing the file costs time only. */
  readonly offsetsFile?: string;
  readonly log: Log;
  /** Opens an `s3://` prefix, or a local copy of one. */
  readonly openStore: (location: string) => Promise<Store>;
  readonly clock?: Clock;
  readonly standardInput?: Readable;
}

export async function openJournal(sources: readonly string[], options: JournalOptions): Promise<Journal> {
  const { term, offsetsFile, log, clock = systemClock } = options;
  const dialect = { term, novelties: new Novelties(log) };
  if (sources[0] === '-')
    return streamJournal(() => options.standardInput ?? process.stdin, 'standard input', dialect, clock);
  for (const source of sources) {
    const stats = await unlessMissing(source, stat(source));
    if (!stats) throw new UsageError(`The journal ${source} does not exist.`);
    if (stats.isFIFO()) return streamJournal(() => createReadStream(source), source, dialect, clock);
  }
  const seekPoints = offsetsFile === undefined ? undefined : await SeekPoints.open(offsetsFile, log);
  return fileJournal(sources, { dialect, seekPoints, clock, warnOnce: log.warn });
}
