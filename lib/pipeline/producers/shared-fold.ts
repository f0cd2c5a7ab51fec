import { isDeepStrictEqual } from 'node:util';
import type { TableName } from '../../core/model/columns.js';
import { contains, type Range, rangesWithin } from '../../core/model/ranges.js';
import { type Clock, hasElapsed } from '../../core/runtime/clock.js';
import type { Fold, FoldRows } from '../../orders/fold.js';
import type { TermFacts } from '../state/checkpoint.js';
import type { Stretch } from './row-producer.js';

/** A fold keeps `spare` bytes of rows for loaders that have yet to join it, and up to `most` for those that have. */
const KEPT_BYTES = { spare: 4 * 1024 * 1024, most: 24 * 1024 * 1024 };
const STEP_OVERHEAD_BYTES = 1024;
/** Longer than a commit takes. A loader that is slower than this goes on with a fold of its own. */
const PATIENCE_MS = 2_000;
const POLL_MS = 5;

/** What the fold gave for one stretch. */
export interface FoldStep extends Range {
  readonly rows: Partial<FoldRows>;
  readonly facts: TermFacts;
  /** The fold's state after `last`, if a loader wanted it. */
  snapshot?: Buffer;
}

const bytesOf = ({ rows }: FoldStep): number =>
  Object.values(rows).reduce(
    (sum, batch) => sum + (batch ? batch.text.length + batch.places.byteLength : 0),
    STEP_OVERHEAD_BYTES,
  );

/** One term's fold, with its latest rows kept for every loader of the process that needs the same ones. */
export class SharedFold {
  /** How far each loader that follows it has used its rows. */
  readonly followers = new Map<object, number>();
  private readonly steps: FoldStep[] = [];

  constructor(
    readonly fold: Fold,
    /** Two folds with the same origin and the same gaps give the same rows. */
    readonly origin: string,
    private head: FoldStep,
    private gaps: readonly Range[],
  ) {}

  /** Whether it has the rows at the start of the stretch, or can fold them next. */
  serves({ after, gaps }: Stretch, isFollowed: boolean): boolean {
    const step = this.stepAfter(after);
    if (!step && after !== this.head.last) return false;
    // A loader joins only a fold that it can follow to the end, or it would have to begin again time after time.
    const folded = { after: 0, last: step && isFollowed ? step.last : this.head.last };
    return isDeepStrictEqual(rangesWithin(gaps, folded), rangesWithin(this.gaps, folded));
  }

  /** Call it only where `serves` is true. */
  stepFor({ after, last, records, gaps }: Stretch, tables: readonly TableName[]): FoldStep {
    const known = this.stepAfter(after);
    if (known) return known;
    const { fold } = this;
    const rows = records ? fold.apply(records, { ledger: tables.includes('ledger') }) : {};
    this.head = { after, last, rows, facts: { openOrders: fold.size, orphanEvents: fold.orphanEvents } };
    this.gaps = gaps;
    this.steps.push(this.head);
    return this.head;
  }

  /** Each follower meets the snapshot when it gets there, so all of them restart from one place. */
  snapshotAfter(sequence: number): void {
    const isComing = this.steps.some(({ last, snapshot }) => snapshot && last > sequence);
    if (!isComing) this.head.snapshot ??= this.fold.snapshot();
  }

  /** Drops the rows that are no longer needed, and waits a while for a slow follower if there are still too many. */
  async makeRoom(follower: object, clock: Clock): Promise<void> {
    const { steps, followers } = this;
    const sinceMs = clock.now();
    for (;;) {
      const bytes = steps.reduce((sum, step) => sum + bytesOf(step), 0);
      if (bytes <= KEPT_BYTES.spare) return;
      const behind = [...followers].filter(([, through]) => through < steps[0]!.last).map(([each]) => each);
      if (behind.length === 0) steps.shift();
      else if (bytes <= KEPT_BYTES.most || behind.includes(follower)) return;
      else if (hasElapsed(sinceMs, PATIENCE_MS, clock.now())) for (const each of behind) followers.delete(each);
      else await clock.sleep(POLL_MS);
    }
  }

  private stepAfter(sequence: number): FoldStep | undefined {
    return this.steps.find((step) => contains(step, sequence + 1));
  }
}

/** The folds of one process. Loaders that are given the same one fold each record once between them. */
export class SharedFolds {
  private folds: SharedFold[] = [];

  constructor(readonly tables: readonly TableName[]) {}

  /** The oldest fold is preferred, so that loaders which began apart come together. */
  find(followed: SharedFold, stretch: Stretch): SharedFold | undefined {
    return this.folds.find((fold) => fold.origin === followed.origin && fold.serves(stretch, fold === followed));
  }

  follow(fold: SharedFold, follower: object, through: number): void {
    if (!this.folds.includes(fold)) this.folds.push(fold);
    fold.followers.set(follower, through);
  }

  leave(fold: SharedFold, follower: object): void {
    fold.followers.delete(follower);
    if (fold.followers.size === 0) this.forget(fold);
  }

  forget(fold: SharedFold): void {
    this.folds = this.folds.filter((each) => each !== fold);
  }
}
