import type { Substitution } from './bundle.js';

interface PlantedBug {
  readonly substitutions: readonly Substitution[];
  /** A seed that catches it, and how. */
  readonly seed: number;
  readonly caughtBy: RegExp;
}

const bug = (seed: number, caughtBy: RegExp, ...edits: [file: string, from: string, to: string][]): PlantedBug => ({
  seed,
  caughtBy,
  substitutions: edits.map(([file, from, to]) => ({ file: `lib/${file}`, from, to })),
});

/** Mistakes that a pipeline of this kind could make, and that a run without faults would not show. */
export const PLANTED_BUGS: Record<string, PlantedBug> = {
  'skip-the-plan': bug(
    3,
    /^Invariant 1/,
    ['loader/commit.ts', 'updateTerm(term, { plan, gaps:', 'updateTerm(term, { gaps:'],
    ['loader/commit.ts', 'await this.assertNothingBeyond(term);', ''],
  ),
  'mark-done-before-writing': bug(1, /^Invariant 2/, [
    'loader/commit.ts',
    'await this.write(commit);\n    await this.markDone(plan);',
    'await this.markDone(plan);\n    await this.write(commit);',
  ]),
  'trust-the-kinesis-ack': bug(9, /^No recovery/, [
    'forwarder/forwarder.ts',
    'mergeRanges([...missing, ownTail, ',
    'mergeRanges([...missing, ',
  ]),
  'sweep-early': bug(1, /^Invariant 3: .* was swept/, [
    'staging/survey.ts',
    'Math.min(...holders.map(',
    'Math.max(...holders.map(',
  ]),
  'ignore-a-checkpoint-conflict': bug(63, /^Invariant 1/, [
    'loader/checkpoint.ts',
    'if (!revision) throw new SupersededError();\n    this.revision = revision;',
    'this.revision = revision ?? { ...this.revision, value: { ...this.value, ...changes } };',
  ]),
  'retry-an-iceberg-conflict-blindly': bug(7, /^Invariant 1/, [
    'formats/iceberg/iceberg-table.ts',
    'if (positionOf(head, commit.term) !== expectedPosition) {',
    'if (false) {',
  ]),
  'clean-up-after-a-lost-reply': bug(21, /^Invariant 3/, [
    'formats/iceberg/iceberg-table.ts',
    'failure = error;',
    'await this.remove(async () => staged.locations); throw error;',
  ]),
  'overlook-a-rollback': bug(30, /^No recovery|^Invariant 2/, [
    'loader/commit.ts',
    'position !== state.position',
    'position > state.position',
  ]),
  'step-over-a-hole': bug(6, /^Invariant [24]/, [
    'staging/chain.ts',
    'data[nextData]!.after <= after;',
    '(data[nextData]!.after <= after || (furthest?.last ?? 0) <= after);',
  ]),
  'send-records-ahead-of-rejects': bug(230, /^Invariant 2: .* bad line/, [
    'forwarder/outbox.ts',
    "blocker && frame.kind !== 'rejects'",
    'false',
  ]),
  'acknowledge-a-failed-batch': bug(6, /^Ingest acknowledged/, [
    'lambda/workers.ts',
    "failed ? outcomes.indexOf('failed') : undefined",
    'undefined',
  ]),
  'keep-a-stale-draft': bug(4, /^Invariant [124]|stopped/, [
    'loader/term-loader.ts',
    'if (this.basis !== basisOf(checkpoint.term(this.term))) this.discard();',
    '',
  ]),
};
