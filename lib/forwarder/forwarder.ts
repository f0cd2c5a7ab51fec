import { TransientError, WarehouseError } from '../errors.js';
import { buildFrame } from '../frames/frame.js';
import { packHeartbeat } from '../frames/notices.js';
import { mergeRanges, type Range, subtractRanges } from '../model/ranges.js';
import { hasElapsed } from '../runtime/clock.js';
import { occasionalWarnings } from '../runtime/log.js';
import { type LoaderProgress, type Progress, progressOfTerm, type TermProgress } from '../staging/progress.js';
import { OtherJournalError } from './anchors.js';
import { DEFAULT_MAX_GAP } from './claims.js';
import { InputReader } from './input-reader.js';
import { type ForwarderContext, type ForwardOptions, STREAM_TIMING } from './options.js';
import { Outbox } from './outbox.js';
import { firstProgress, pollProgress } from './progress-source.js';
import { describeLacking, Resender } from './resender.js';
import { ForwardSummary } from './summary.js';
import { SentWindow } from './window.js';

export const DEFAULT_TIMEOUT_MS = 15 * 60_000;
const MIB = 1024 * 1024;
export const FRAME_BYTES = 1.5 * MIB;
/** With nothing under way, the progress is read this many times less often. */
const QUIET_POLL_FACTOR = 5;

/**
 * Sends the journal to the warehouse. Unless it follows, it returns once the warehouse says that everything is
 * committed: an acknowledgement from the stream proves nothing.
 */
export async function forward(options: ForwardOptions): Promise<ForwardSummary> {
  const context: ForwarderContext = {
    ...options,
    maxGap: options.maxGap ?? DEFAULT_MAX_GAP,
    acceptGap: options.acceptGap ?? false,
    frameBytes: options.frameBytes ?? FRAME_BYTES,
    timing: { ...STREAM_TIMING, ...options.timing },
    warnAtTimes: occasionalWarnings(options.log, options.clock),
  };
  const progress = await firstProgress(context);
  return progress ? new Forwarder(context, progress).run() : new ForwardSummary();
}

class Forwarder {
  private readonly summary = new ForwardSummary();
  private readonly outbox: Outbox;
  private readonly window: SentWindow;
  private readonly reader: InputReader;
  private readonly resender: Resender;
  private readonly atStart: Progress;

  private isInputDone = false;
  /** An error in the input ends it, and is thrown once what came before is committed. */
  private inputFailure: { error: unknown } | undefined;
  /** Whether, at the last poll, anything was neither staged nor known to be beyond our reach. */
  private isUnderWay = true;
  private readonly at: {
    poll: number;
    activity: number;
    heartbeat?: number;
    flush?: number;
    firstFlush?: number;
    stop?: number;
  };

  constructor(
    private readonly context: ForwarderContext,
    private progress: Progress,
  ) {
    const { journal, windowBytes, clock } = context;
    this.atStart = progress;
    this.at = { poll: clock.now(), activity: clock.now() };
    this.outbox = new Outbox(context);
    this.window = new SentWindow(windowBytes ?? (journal.rereadable ? 8 : 48) * MIB, !journal.rereadable);
    const parts = {
      context,
      outbox: this.outbox,
      window: this.window,
      summary: this.summary,
      progress: () => this.progress,
    };
    this.reader = new InputReader(parts);
    this.resender = new Resender(parts);
  }

  async run(): Promise<ForwardSummary> {
    const { clock, timing } = this.context;
    try {
      while (!(await this.tend())) {
        const hasResent = await this.resend();
        const input = await this.read();
        if (hasResent || input === 'read') this.at.activity = clock.now();
        else await clock.sleep(input === 'idle' ? timing.idleMs : Math.min(timing.idleMs, timing.finalPollMs) / 4);
      }
    } finally {
      await this.outbox.close();
      await this.resender.close();
      await this.reader.end();
    }
    if (this.inputFailure) throw this.inputFailure.error;
    return this.summarise();
  }

  private async read(): Promise<'read' | 'idle' | 'blocked'> {
    if (this.isInputDone) return 'blocked';
    if (!this.context.signal?.aborted) {
      if (this.outbox.isFull || this.window.isFull || this.context.handover?.isFull()) return 'blocked';
      try {
        const outcome = await this.reader.step();
        if (outcome !== 'ended') return outcome;
      } catch (error) {
        if (error instanceof OtherJournalError) throw error;
        this.inputFailure = { error };
      }
    }
    await this.reader.end();
    this.isInputDone = true;
    return 'read';
  }

  private async resend(): Promise<boolean> {
    try {
      return await this.resender.step();
    } catch (error) {
      if (!(error instanceof TransientError)) throw error;
      this.context.warnAtTimes('resend', `Cannot read the input again, and will keep trying: ${error.message}`);
      return false;
    }
  }

  /** Does whatever time has made due. True when the run is over. */
  private async tend(): Promise<boolean> {
    const { context, outbox, reader, at } = this;
    const { clock, timing, follow, signal } = context;
    const nowMs = clock.now();
    outbox.throwIfFailed();
    await reader.cutIfLingering();
    context.onStatus?.({
      inputBytes: reader.inputBytes,
      totalInputBytes: reader.totalInputBytes,
      records: this.summary.sent + this.summary.alreadyLoaded,
      isInputDone: this.isInputDone,
    });
    if (
      (at.heartbeat === undefined || hasElapsed(at.heartbeat, timing.heartbeatMs, nowMs)) &&
      !outbox.has('heartbeat')
    ) {
      at.heartbeat = nowMs;
      outbox.send(await packHeartbeat({ sentAtMs: nowMs, following: follow ?? false }));
    }
    if (signal?.aborted) at.stop ??= nowMs;
    if (hasElapsed(at.poll, this.pollIntervalMs(), nowMs) && (await this.poll()) && this.isInputDone && this.finish()) {
      this.summary.complete = true;
      return true;
    }
    if (at.stop !== undefined) return hasElapsed(at.stop, timing.stopWithinMs, nowMs);
    const isPatient = follow && !this.isInputDone;
    if (!isPatient && nowMs - at.activity > (context.timeoutMs ?? DEFAULT_TIMEOUT_MS)) throw this.timedOut();
    return false;
  }

  private pollIntervalMs(): number {
    const { pollMs, finalPollMs } = this.context.timing;
    if (this.isInputDone || this.window.isFull || this.outbox.isFull) return finalPollMs;
    const isQuiet = !this.isUnderWay && this.outbox.isEmpty && this.at.activity < this.at.poll;
    return isQuiet ? pollMs * QUIET_POLL_FACTOR : pollMs;
  }

  private async poll(): Promise<boolean> {
    const { context, outbox, reader } = this;
    // Taken first, so that nothing accepted during the read passes for staged.
    const wasEmpty = outbox.isEmpty;
    const progress = await pollProgress(context);
    this.at.poll = context.clock.now();
    if (!progress) return false;
    if (JSON.stringify(progress.terms) !== JSON.stringify(this.progress.terms)) this.at.activity = this.at.poll;
    this.progress = progress;
    outbox.confirmRejects(progress.keptRejects);
    this.window.release(progress);
    this.isUnderWay = !wasEmpty;
    for (const term of this.terms()) {
      const missing = subtractRanges(this.missingIn(term), [
        ...outbox.unsent(term.term),
        ...reader.stillAhead(term.term),
      ]);
      if ((await this.resender.observe(term.term, missing)).length > 0) this.isUnderWay = true;
    }
    for (const { id, problem } of this.isWatching ? progress.loaders : []) {
      if (problem) context.warnAtTimes(id, `The loader ${id} has stopped: ${problem}`);
    }
    return true;
  }

  /** Whoever names the loaders runs them too, and hears of their errors directly. */
  private get isWatching(): boolean {
    return this.context.awaitedLoaders === undefined;
  }

  private terms(): TermProgress[] {
    const numbers = new Set([...this.progress.terms.map(({ term }) => term), ...this.reader.terms.keys()]);
    return [...numbers].sort((a, b) => a - b).map((term) => progressOfTerm(this.progress, term));
  }

  /** This run answers for the term up to here. Another forwarder may be further on. */
  private targetOf(term: number): number {
    return Math.max(progressOfTerm(this.atStart, term).staged, this.reader.terms.get(term)?.through ?? 0);
  }

  private missingIn(now: TermProgress): Range[] {
    const { term, staged, missing } = now;
    const ownTail = {
      after: staged,
      last: this.isInputDone ? this.targetOf(term) : (this.outbox.acceptedThrough.get(term) ?? 0),
    };
    const all = mergeRanges([...missing, ownTail, ...(this.reader.terms.get(term)?.unkeptLate(now) ?? [])]);
    return subtractRanges(all, [{ after: this.targetOf(term), last: Infinity }]);
  }

  private awaitedIn({ loaders }: TermProgress): LoaderProgress[] {
    return loaders.filter(({ id }) => this.context.awaitedLoaders?.includes(id) ?? true);
  }

  /** A loader's last error may be old, so it gets time to try again first. */
  private brokenLoaders(): Progress['loaders'] {
    const { clock, timing } = this.context;
    const { firstFlush } = this.at;
    const hasHadTime = firstFlush !== undefined && hasElapsed(firstFlush, 3 * timing.resendAfterMs, clock.now());
    return this.isWatching && hasHadTime ? this.progress.loaders.filter(({ problem }) => problem) : [];
  }

  /** Flushes once all is staged, and says whether every loader has come as far as it can. */
  private finish(): boolean {
    const { at, outbox } = this;
    const { clock, timing } = this.context;
    if (this.isUnderWay && at.stop === undefined) return false;
    const broken = this.brokenLoaders().map(({ id }) => id);
    const isWaiting = (term: TermProgress) => {
      // A hole beyond our input, which we would not report, can hold up a plan that has our records.
      const mayGetFurther = term.missing.length > 0 && this.resender.lackingIn(term.term).length === 0;
      return this.awaitedIn(term).some(
        ({ id, position, reach }) =>
          position < Math.min(mayGetFurther ? Infinity : reach, this.targetOf(term.term)) && !broken.includes(id),
      );
    };
    const waiting = this.terms().filter(isWaiting);
    // The first flush goes out in any case: it also lets the orders loaders release their log.
    const isFirst = at.flush === undefined;
    const toFlush = isFirst
      ? this.terms().filter((term) => isWaiting(term) || outbox.acceptedThrough.has(term.term))
      : waiting;
    if (
      toFlush.length > 0 &&
      (isFirst || hasElapsed(at.flush!, timing.resendAfterMs, clock.now())) &&
      !outbox.has('flush')
    ) {
      at.flush = clock.now();
      at.firstFlush ??= at.flush;
      for (const { term } of toFlush) outbox.sendInTurn(buildFrame({ kind: 'flush', term, last: this.targetOf(term) }));
      return false;
    }
    return !this.isUnderWay && waiting.length === 0;
  }

  private timedOut(): WarehouseError {
    const behind = this.terms().flatMap((term) =>
      this.awaitedIn(term)
        .filter(({ position }) => position < this.targetOf(term.term))
        .map(({ id, position }) => `${id} is at ${position} of ${this.targetOf(term.term)} in term ${term.term}`),
    );
    return new WarehouseError(`The warehouse has stopped moving: ${behind.join('; ') || 'it takes no frames'}.`, {
      remedy: 'Look at `ember-warehouse status` and `doctor`, then run again with the same input. Nothing is doubled.',
    });
  }

  private summarise(): ForwardSummary {
    const { summary } = this;
    summary.streamBytes = this.outbox.acceptedBytes;
    for (const term of this.terms()) {
      summary.attention.push(...(this.reader.terms.get(term.term)?.concerns(term) ?? []));
      const lacking = this.resender.lackingIn(term.term);
      const stalled = term.loaders.filter(({ reach }) => reach < this.targetOf(term.term)).map(({ id }) => id);
      if (lacking.length > 0)
        summary.attention.push(`${describeLacking(term.term, lacking)} Stalled: ${stalled.join(', ')}.`);
    }
    for (const { id, problem } of this.brokenLoaders())
      summary.attention.push(`The loader ${id} has stopped: ${problem}`);
    return summary;
  }
}
