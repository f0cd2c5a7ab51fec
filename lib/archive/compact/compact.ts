import pMap from 'p-map';
import { describeRange } from '../../core/model/ranges.js';
import { HOUR_MS } from '../../core/model/time.js';
import { entryOf } from '../../core/runtime/collections.js';
import { SupersededError } from '../../pipeline/state/checkpoint.js';
import type { StoredFile } from '../../tables/table.js';
import { isRecorded } from '../maintenance/commit-revision.js';
import { segmentsOf } from '../maintenance/segments.js';
import { reviseTable, type Site } from '../maintenance/site.js';
import { inlineRunner } from '../pieces/inline-runner.js';
import type { PieceRunner } from '../pieces/piece.js';
import type { TableView } from '../reading/table-view.js';
import { type CommitRun, commitRuns, isSettled, mergeableBytes, type RunLimits } from './commit-runs.js';
import { COMPACTION_PIECE, SWAP_PIECE } from './compaction-pieces.js';

/** An object is in memory twice while it is put together, and compacting must stay under 500 MB. */
export const TARGET_BYTES = 100 * 2 ** 20;
/** For so long after its end, a partition may still get rows from a loader that is on time. */
const SETTLING_MS = HOUR_MS;
/** So that one piece can commit them all in its time. */
const MAX_RUNS_AT_ONCE = 32;

export interface CompactOptions {
  /** Only partitions that have ended by then. */
  readonly beforeMs?: number;
  readonly targetBytes?: number;
  /** Asked before each group of runs. The next compaction goes on where this one stopped. */
  readonly shouldStop?: () => boolean;
  /** Default: this thread. */
  readonly runner?: PieceRunner;
}

type Compaction = RunLimits & Required<Pick<CompactOptions, 'shouldStop' | 'runner'>>;
type TermRun = CommitRun & { readonly term: number };

async function* runsOf(site: Site, view: TableView, compaction: Compaction): AsyncGenerator<TermRun> {
  const settled = new Map<number, StoredFile[]>();
  for await (const file of view.table.files({ toMs: compaction.settledMs }))
    if (isSettled(file.partition, compaction)) entryOf(settled, file.term, () => []).push(file);
  for (const files of settled.values()) compaction.runner.expect?.(mergeableBytes(files, compaction));
  for (const term of view.terms) {
    const segments = segmentsOf(site.state, view, term, { after: 0, last: Infinity });
    for await (const run of commitRuns(segments, settled.get(term) ?? [], compaction)) yield { ...run, term };
  }
}

async function compactRuns(site: Site, view: TableView, runs: readonly TermRun[], compaction: Compaction) {
  const { runner, settledMs } = compaction;
  const { actor, reason, dryRun } = site;
  const { settings, revisions } = view;
  const loader = settings.id;
  const pieces = runs.map(({ bytes, ...run }, runsBefore) => ({
    job: { ...run, loader, settledMs, actor, reason, dryRun, revisions, runsBefore },
    label: `merging ${loader}, term ${run.term}, ${describeRange(run)}`,
    bytes,
    heldBytes: bytes,
  }));
  const results = await runner.run(COMPACTION_PIECE, pieces);
  if (results.some(({ isSuperseded }) => isSuperseded)) throw new SupersededError();
  for (const [index, { obstacle }] of results.entries())
    if (obstacle) site.onObstacle(`The objects of ${describeRange(runs[index]!)} were left as they are: ${obstacle}`);

  const planned = results.flatMap((result) => result.planned ?? []);
  const plans = planned.map(({ folder, position }, index) => ({ folder, position, number: revisions + 1 + index }));
  if (!dryRun && plans.length > 0) {
    const heldBytes = Math.max(...runs.map(({ bytes }) => bytes));
    await runner.run(SWAP_PIECE, [{ job: { loader, plans }, label: `swapping in ${loader}`, bytes: 0, heldBytes }]);
  }
  for (const each of planned) {
    const revision = { ...each.revision, number: view.revisions + 1 };
    if (!dryRun && !(await isRecorded(site.state, revision))) throw new SupersededError();
    if (!dryRun) view.revisions++;
    site.onRevision(revision);
  }
}

async function compactTable(site: Site, view: TableView, compaction: Compaction): Promise<void> {
  const runs: TermRun[] = [];
  for await (const run of runsOf(site, view, compaction)) {
    if (compaction.shouldStop()) return;
    if (runs.push(run) >= Math.min(compaction.runner.width, MAX_RUNS_AT_ONCE))
      await compactRuns(site, view, runs.splice(0), compaction);
  }
  if (runs.length > 0 && !compaction.shouldStop()) await compactRuns(site, view, runs, compaction);
}

/** Merges the small objects of every table's settled partitions. It changes no row, and is safe to stop and repeat. */
export async function compact(site: Site, options: CompactOptions = {}): Promise<void> {
  const { beforeMs = Infinity, targetBytes = TARGET_BYTES, runner = inlineRunner(site) } = options;
  // After an error, the other tables end the revisions that they have begun.
  const errors: unknown[] = [];
  const shouldStop = () => errors.length > 0 || (options.shouldStop?.() ?? false);
  const compaction = { runner, shouldStop, targetBytes, settledMs: Math.min(beforeMs, site.clock.now() - SETTLING_MS) };
  await pMap(
    site.loaders,
    async (loader) => {
      if (shouldStop()) return;
      await reviseTable(site, loader, (view) => compactTable(site, view, compaction)).catch((error) =>
        errors.push(error),
      );
    },
    { concurrency: runner.width },
  );
  if (errors.length > 0) throw errors[0];
}
