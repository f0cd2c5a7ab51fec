import type { Anchor } from '../../core/anchor.js';
import { WarehouseError } from '../../core/errors.js';
import { isFolded } from '../../core/model/columns.js';
import type { Range } from '../../core/model/ranges.js';
import type { LoaderSettings } from '../../core/settings.js';
import type { Store } from '../../core/store/store.js';
import type { Seen } from './documents.js';
import { DocumentKind } from './documents.js';
import type { Receipt } from './receipts.js';

export const CHECKPOINTS = 'loaders/';

/** What a loader has learnt about a term from the records that it has committed. */
export interface TermFacts {
  readonly first?: Anchor;
  readonly last?: Anchor;
  /** How many records lie from `first` through `last`. Unknown once a table has moved without us. */
  readonly records?: number;
  /** The CRC-32 of those records' canonical lines. It is unknown wherever `records` is. */
  readonly checksum?: number;
  /** The `Timestamp` of the record at the position. */
  readonly lastTime?: string;
  /** `lastTime`, unless that leaps ahead of the record before it, whose time it then is. */
  readonly completeThrough?: string;
  /** When the newest of the committed records was staged. */
  readonly receivedAtMs?: number;
  /** The greatest key written to a plain table. */
  readonly highestKey?: string;
  readonly openOrders?: number;
  /** Events for orders that were not open. */
  readonly orphanEvents?: number;
  /** Values that Parquet's decimals could not hold exactly. */
  readonly rounded?: number;
  readonly clamped?: number;
}

/**
 * A commit that is decided but perhaps not written. Its rows follow from its range, its filter and the term's gaps,
 * so whoever finds it builds the same files, from whichever frames cover the range.
 */
export interface Plan extends Receipt {
  readonly facts: TermFacts;
  /** If it has several batches, the rows of each but the last. Each batch has its own files and receipt. */
  readonly batchRows?: number;
}

/** A stored snapshot of the fold, as it was after `sequence`. */
export interface SnapshotPointer {
  readonly sequence: number;
  readonly takenAtMs: number;
}

/** The records up to `through` come from another loader's `messages` table, and not from staging. */
export interface Fill {
  readonly source: string;
  readonly through: number;
  /** A source that does not spell every message as the journal did. It stays named when the fill is over. */
  readonly inexactSource?: string;
  /** The source could not be read, so the journal is asked. */
  readonly hasFailed?: boolean;
}

export interface MessageChange extends Range {
  /** The messages of the range were removed, and the position went back to its start. */
  readonly isLowering?: boolean;
}

/** Rows that were deleted on purpose: those of these days, up to `through`. */
export interface Expiry {
  /** In days since 1970, so `{ after: 0, last: 1 }` is 1970-01-02. */
  readonly days: readonly Range[];
  readonly through: number;
  /** The highest sequence of a message that went. A fold can begin only from a snapshot at or after it. */
  readonly lastMessage: number;
}

/** A revision that is decided, and that any process may finish. */
export interface PendingRevision {
  /** Holds its plan and its files, in the state. */
  readonly folder: string;
  /** It lowers a position, so the loader must wait for it. */
  readonly holdsLoader?: boolean;
}

export interface TermState extends TermFacts {
  /** Every record up to here is stored, filtered out, kept as rejected, or inside one of `gaps`. */
  readonly position: number;
  /** The table leaves out the records up to here, on purpose. */
  readonly start: number;
  /** Another writer stored the rows up to here. */
  readonly adoptedThrough?: number;
  readonly gaps: readonly Range[];
  /** Snapshots of the fold, in order, and none beyond the position. */
  readonly books: readonly SnapshotPointer[];
  readonly plan?: Plan;
  readonly fill?: Fill;
  /** Where revisions have changed the messages. A folded table lists those that it has taken note of. */
  readonly changes?: readonly MessageChange[];
  /** A folded table's rows that must be folded again. Without `last`, the loader's own fold is stale too. */
  readonly refold?: { readonly after: number; readonly last?: number };
  readonly expiry?: Expiry;
  /** The day of the journal on which the loader last kept a snapshot for good. */
  readonly foldKeptOn?: string;
}

/** A loader's registration and its positions. */
export interface Checkpoint {
  /** Without secrets. */
  readonly settings: LoaderSettings;
  readonly terms: Readonly<Record<number, TermState>>;
  readonly committedAtMs?: number;
  /** How many revisions have ended. A writer that was paused learns from it that its objects may have been removed. */
  readonly revisions?: number;
  readonly pendingRevision?: PendingRevision;
  /** The error that ended the last pass, if a retry will not cure it. */
  readonly problem?: string;
  /** The table held objects when the loader was registered. */
  readonly awaitsAdoption?: boolean;
  /** It is behind the older tables, and has yet to catch up with them. */
  readonly isFilling?: boolean;
  /** A deployment registered it, and may take that back until its first commit. */
  readonly isProvisional?: boolean;
  /** A removed loader keeps its checkpoint: its counter must not repeat, and it may be added again. */
  readonly removed?: boolean;
  /** It was removed with its positions, so adding it again begins afresh. */
  readonly forgotten?: boolean;
}

/** Release 0.1 refuses version 2. It would misread a revised table, and write unreadable files if told to use ZSTD. */
const CHECKPOINT = new DocumentKind<Checkpoint>([(older) => older], ({ revisions, pendingRevision, settings }) =>
  revisions || pendingRevision || settings.compression === 'ZSTD' ? 2 : 1,
);

export const UNTOUCHED_TERM: TermState = { position: 0, start: 0, gaps: [], books: [] };

export const termsOf = (checkpoint: Checkpoint): number[] =>
  Object.keys(checkpoint.terms)
    .map(Number)
    .sort((a, b) => a - b);

export const termState = (checkpoint: Checkpoint, term: number): TermState => checkpoint.terms[term] ?? UNTOUCHED_TERM;

/** The loader needs the log after this sequence. For a folded table, that is all since the fold's last snapshot. */
export function logStart(checkpoint: Checkpoint, term: number): number {
  const { position, start, books } = termState(checkpoint, term);
  return isFolded(checkpoint.settings.table) ? (books.at(-1)?.sequence ?? start) : position;
}

/** Another writer has changed the checkpoint, or the table, since we read it. Nothing is wrong: read it again. */
export class SupersededError extends Error {
  override name = 'SupersededError';
}

export async function untilNotSuperseded<Result>(attempt: () => Promise<Result>): Promise<Result> {
  for (let attempts = 1; ; attempts++) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof SupersededError)) throw error;
      if (attempts === 20)
        throw new WarehouseError('Another process keeps changing the checkpoint.', { remedy: 'Try again.' });
    }
  }
}

/** One loader's checkpoint, changed only by compare-and-swap. */
export class CheckpointFile {
  private constructor(
    private readonly state: Store,
    private seen: Seen<Checkpoint>,
  ) {}

  private static keyOf(id: string): string {
    return `${CHECKPOINTS}${id}.json`;
  }

  static async open(state: Store, id: string): Promise<CheckpointFile | undefined> {
    const seen = await CHECKPOINT.see(state, CheckpointFile.keyOf(id));
    return seen && new CheckpointFile(state, seen);
  }

  static async create(state: Store, checkpoint: Checkpoint): Promise<CheckpointFile> {
    const seen = await CHECKPOINT.swap(state, CheckpointFile.keyOf(checkpoint.settings.id), undefined, checkpoint);
    if (!seen) throw new SupersededError();
    return new CheckpointFile(state, seen);
  }

  get value(): Checkpoint {
    return this.seen.value;
  }

  term(term: number): TermState {
    return termState(this.value, term);
  }

  async update(changes: Partial<Checkpoint>): Promise<void> {
    const key = CheckpointFile.keyOf(this.value.settings.id);
    const seen = await CHECKPOINT.swap(this.state, key, this.seen, { ...this.value, ...changes });
    if (!seen) throw new SupersededError();
    this.seen = seen;
  }

  updateTerm(term: number, changes: Partial<TermState>, others: Partial<Checkpoint> = {}): Promise<void> {
    return this.update({ ...others, terms: { ...this.value.terms, [term]: { ...this.term(term), ...changes } } });
  }

  async assertCurrent(): Promise<void> {
    const current = await CheckpointFile.open(this.state, this.value.settings.id);
    if (current?.seen.counter !== this.seen.counter) throw new SupersededError();
  }
}
