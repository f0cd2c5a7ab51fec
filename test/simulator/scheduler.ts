interface Step {
  readonly atMs: number;
  readonly run: () => unknown;
}

/** Called from a promise, a tick comes only after every other pending promise has run. */
const promisesSettled = () => new Promise((resolve) => process.nextTick(resolve));

/** Simulated time. One step runs at once, and all that it sets off runs before the next. */
export class Scheduler {
  nowMs = 0;
  steps = 0;
  /** The next step is last. Steps of the same moment keep their order. */
  private readonly pending: Step[] = [];

  after(delayMs: number, run: () => unknown) {
    const atMs = this.nowMs + Math.max(0, Math.ceil(delayMs));
    let index = this.pending.length;
    for (; index > 0 && this.pending[index - 1].atMs <= atMs; index--) this.pending[index] = this.pending[index - 1];
    this.pending[index] = { atMs, run };
  }

  every(periodMs: number, run: () => unknown, firstMs = periodMs) {
    this.after(firstMs, () => {
      this.every(periodMs, run);
      return run();
    });
  }

  async step() {
    const { atMs, run } = this.pending.pop()!;
    this.nowMs = atMs;
    this.steps++;
    await run();
    await promisesSettled();
  }
}
