import { type Checkpoint, logStart, type TermState, termState, termsOf } from '../loader/checkpoint.js';
import { identityOnly } from '../model/anchor.js';
import { intersectRanges, mergeRanges, type Range, subtractRanges } from '../model/ranges.js';
import { followChain } from './chain.js';
import type { CountedAnchor, LoaderProgress, TermProgress } from './progress.js';
import type { StagedFrame } from './staged-frames.js';

const highest = (numbers: readonly number[]): number => numbers.reduce((a, b) => Math.max(a, b), 0);

/** The writer that we took over from had gone on to a later term, so this one's journal is gone and is not needed. */
function endedBeforeAdoption(checkpoint: Checkpoint, term: number): boolean {
  const { position, adoptedThrough } = termState(checkpoint, term);
  const isAdopted = (each: number) => termState(checkpoint, each).adoptedThrough !== undefined;
  return position === adoptedThrough && termsOf(checkpoint).some((each) => each > term && isAdopted(each));
}

/** Follows one loader's chain to `staged`, stepping over each hole that it meets. */
function surveyLoader(
  checkpoint: Checkpoint,
  term: number,
  frames: readonly StagedFrame[],
  { staged, forwarded }: { staged: number; forwarded: number },
) {
  const state = termState(checkpoint, term);
  const from = logStart(checkpoint, term);
  const reach = followChain(frames, from, state.gaps).at(-1)?.last ?? from;
  const data = frames.filter(({ kind }) => kind === 'data');
  // A gap frame counts only where it would be crossed: see `followChain`.
  const holes = subtractRanges([{ after: reach, last: staged }], [...data, ...state.gaps]);
  const gapFrames = frames.filter(({ kind }) => kind === 'gap');
  const isBridged = (hole: Range) =>
    hole.after > reach && gapFrames.some((gap) => gap.after <= hole.after && gap.last === hole.last);
  const waiting = data.filter(({ last }) => last > state.position);
  const waitingSinceMs = waiting.length > 0 ? waiting.reduce((a, b) => Math.min(a, b.stagedAtMs), Infinity) : undefined;
  const loader: LoaderProgress = {
    id: checkpoint.settings.id,
    position: state.position,
    // A plan is committed whole or not at all.
    reach: state.plan && reach < state.plan.last ? Math.min(reach, state.position) : reach,
    waitingSinceMs,
  };
  // Records that a forwarder has sent show that the journal is not gone, even after they are swept.
  if (forwarded <= state.position && endedBeforeAdoption(checkpoint, term)) {
    return { loader: { ...loader, reach: state.position }, missing: [] };
  }
  return { loader, missing: holes.filter((hole) => !isBridged(hole)) };
}

function anchorsOf(states: readonly TermState[], data: readonly StagedFrame[]): CountedAnchor[] {
  const anchors = new Map<number, CountedAnchor>();
  for (const frame of [data[0], data.at(-1)]) {
    if (frame) anchors.set(frame.last, { sequence: frame.last, hash: frame.lastHash });
  }
  for (const { first } of states) if (first) anchors.set(first.sequence, first);
  for (const { first, last, records } of states) {
    const tally = first && records !== undefined ? { from: first.sequence, records } : undefined;
    if (last) anchors.set(last.sequence, { ...last, tally });
  }
  // Ember's warehouse may have filled in values that the journal's own record lacks.
  const adoptedThrough = highest(states.map((state) => state.adoptedThrough ?? 0));
  return [...anchors.values()]
    .map((anchor) => (anchor.sequence <= adoptedThrough ? identityOnly(anchor) : anchor))
    .sort((a, b) => a.sequence - b.sequence);
}

/** Works out one term's progress from the checkpoints and the listing of its frames, which is in key order. */
export function surveyTerm(
  term: number,
  checkpoints: readonly Checkpoint[],
  frames: readonly StagedFrame[],
  lateFrames: readonly Range[],
): TermProgress {
  const states = checkpoints.map((checkpoint) => termState(checkpoint, term));
  const data = frames.filter(({ kind }) => kind === 'data');
  const staged = highest([
    ...frames.map(({ kind, last }) => (kind === 'flush' ? 0 : last)),
    ...states.flatMap(({ position, plan, last }) => [position, plan?.last ?? 0, last?.sequence ?? 0]),
  ]);
  const loaded = states.flatMap(({ first, last, gaps }) =>
    first && last ? subtractRanges([{ after: first.sequence - 1, last: last.sequence }], gaps) : [],
  );
  const gaps = mergeRanges(states.flatMap((state) => state.gaps));
  const forwarded = highest([
    ...data.map(({ last }) => last),
    ...states.map(({ last, adoptedThrough = 0 }) => (last && last.sequence > adoptedThrough ? last.sequence : 0)),
  ]);
  const surveys = checkpoints.map((checkpoint) => surveyLoader(checkpoint, term, frames, { staged, forwarded }));
  return {
    term,
    staged,
    missing: mergeRanges(surveys.flatMap(({ missing }) => missing)),
    seen: mergeRanges([...loaded, ...data]),
    gaps,
    late: intersectRanges(gaps, lateFrames),
    anchors: anchorsOf(states, data),
    loaders: surveys.map(({ loader }) => loader),
  };
}
