/** What the commands that revise tables share: who asks and why, the tables, and the report. */

import { hostname, userInfo } from 'node:os';
import type { Site } from '../../archive/maintenance/site.js';
import { lacksCompressor } from '../../core/loader-compression.js';
import { describeRange } from '../../core/model/ranges.js';
import { systemClock } from '../../core/runtime/clock.js';
import { ignoring } from '../../core/store/file-errors.js';
import type { LoaderTable } from '../../pipeline/loader/context.js';
import type { Revision } from '../../pipeline/revisions/revision.js';
import { revisionId } from '../../pipeline/revisions/revision.js';
import type { Warehouse } from '../warehouse/warehouse.js';
import { callForAttention, plural, terminalLog, writeLines } from './terminal.js';

export interface MaintenanceOptions {
  readonly reason?: string;
  readonly dryRun?: boolean;
  readonly json?: boolean;
}

/** The user's own word. The store's access logs say whose credentials were used. */
export function actorName(): string {
  // A container's user may have no name.
  const user =
    process.env.SUDO_USER || ignoring(['ERR_SYSTEM_ERROR'], () => userInfo().username) || `uid ${process.getuid?.()}`;
  return process.env.EMBER_WAREHOUSE_ACTOR || `${user}@${hostname()}`;
}

export function describeChange({ loader, term, kind, rows, objects, kept, ...range }: Revision): string {
  const setAside = kept.filter(({ location }) => location).length;
  const parts = [
    ...Object.entries(rows).flatMap(([what, count]) => (count > 0 ? `${plural(count, 'row')} ${what}` : [])),
    objects.added > 0 && `${plural(objects.added, 'object')} written`,
    objects.removed > setAside && `${plural(objects.removed - setAside, 'object')} removed`,
    setAside > 0 && `${plural(setAside, 'object')} set aside`,
  ].filter(Boolean);
  const numbers = range.last > range.after ? `, ${describeRange(range)}` : '';
  return `${kind === 'late' ? 'late records in' : `${kind} of`} ${loader}, term ${term}${numbers}: ${parts.join(', ') || 'no object changed'}`;
}

/** A revision as `--json` shows it. */
export function revisionFacts(revision: Revision) {
  const { loader, term, kind, reason, actor, atMs, after, last, rows, objects, superseded, receipts, kept } = revision;
  const at = new Date(atMs).toISOString();
  return {
    id: revisionId(revision),
    at,
    actor,
    reason,
    kind,
    loader,
    term,
    first: after + 1,
    last,
    rows,
    objects,
    superseded,
    receipts,
    kept,
  };
}

/** Finishes what a command that revises left undone, if it did. */
export async function finishEarlierCommand(warehouse: Warehouse): Promise<void> {
  const { hasUnfinishedWork } = await import('../../pipeline/revisions/unfinished-work.js');
  const { listCheckpoints } = await import('../../pipeline/loader/registry.js');
  if (!hasUnfinishedWork(await listCheckpoints(warehouse.state))) return;
  await maintain(warehouse, { reason: 'to finish an earlier repair', isAside: true }, async () => undefined);
}

/**
 * Opens every table for `work`, finishes what an earlier command left, and prints each revision and each obstacle. What
 * `work` gives joins the JSON. With `isAside`, standard output is another command's.
 */
export async function maintain(
  warehouse: Warehouse,
  {
    reason,
    dryRun = false,
    json,
    isAside,
    finishesEarlierWork = true,
  }: MaintenanceOptions & {
    readonly reason: string;
    readonly isAside?: boolean;
    readonly finishesEarlierWork?: boolean;
  },
  work: (site: Site) => Promise<object | undefined>,
): Promise<{ revisions: Revision[]; obstacles: string[] }> {
  const { finishEarlierWork } = await import('../../archive/maintenance/refold.js');
  const loaders: LoaderTable[] = [];
  const revisions: Revision[] = [];
  const obstacles = new Set<string>();
  let printing = Promise.resolve();
  const site: Site = {
    ...{ state: warehouse.state, loaders, clock: systemClock, random: Math.random, log: terminalLog },
    ...{ actor: actorName(), reason, dryRun },
    onRevision(revision) {
      revisions.push(revision);
      if (isAside) terminalLog.info(`Done: ${describeChange(revision)}.`);
      else if (!json)
        printing = printing.then(() => writeLines([`${dryRun ? 'Planned' : 'Done'}: ${describeChange(revision)}.`]));
    },
    onObstacle: (message) => void obstacles.add(message),
  };
  try {
    for (const settings of await warehouse.loaders())
      loaders.push({ settings, table: await warehouse.openTable(settings) });
    const gzipped = loaders.flatMap(({ settings }) => (lacksCompressor(settings) ? settings.id : []));
    if (gzipped.length > 0)
      terminalLog.warn(`ZSTD needs Node 22.15, so what this process writes to ${gzipped.join(', ')} will be GZIP.`);
    if (finishesEarlierWork && !dryRun) await finishEarlierWork(site);
    const facts = await work(site);
    if (json)
      await writeLines([
        JSON.stringify({ dryRun, revisions: revisions.map(revisionFacts), attention: [...obstacles], ...facts }),
      ]);
  } finally {
    await printing;
    for (const { table } of loaders) await table.close();
  }
  callForAttention([...obstacles]);
  return { revisions, obstacles: [...obstacles] };
}
