import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

// These change the whole process, so only a command, its threads or a handler may call them.

/** How much may be allocated in buffers between collections of the young. */
const YOUNG_BYTES = 8 * 1024 * 1024;
/** Buffers that outlive two of those are freed only by a full one, which takes thirty times as long. */
const OLD_BYTES = 12 * 1024 * 1024;

/**
 * Gigabytes of short-lived buffers pass through a heap of a few megabytes. V8 counts them against a limit that follows
 * the heap's size, and by default spends a quarter of all CPU time on full collections.
 */
export function tuneHeapForStreaming(): void {
  setFlagsFromString('--heap-growing-percent=400');
}

/** For a process that makes few objects. V8 would still let their space grow to 32 MB over time. */
export function keepYoungGenerationSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
}

/**
 * Gives a function to call between steps of work. It frees dead buffers as the input passes, where V8 would let over
 * 60 MB of them pile up. That keeps the process small, and lets it reuse memory that is still cached. Call it
 * with `true` when a large buffer has just died, which no growth would show.
 */
export function eagerCollector(): (isDue?: boolean) => void {
  setFlagsFromString('--expose-gc');
  // Otherwise the figures below would lag behind a collection.
  setFlagsFromString('--no-concurrent-array-buffer-sweeping');
  const collect: (options?: { type: 'minor' }) => void = runInNewContext('gc');
  const bufferBytes = () => getHeapStatistics().external_memory;
  let afterYoung = bufferBytes();
  let afterFull = afterYoung;
  return (isDue = false) => {
    const bytes = bufferBytes();
    afterYoung = Math.min(afterYoung, bytes);
    afterFull = Math.min(afterFull, bytes);
    if (!isDue && bytes < afterYoung + YOUNG_BYTES) return;
    collect({ type: 'minor' });
    afterYoung = bufferBytes();
    if (!isDue && afterYoung < afterFull + OLD_BYTES) return;
    collect();
    afterYoung = bufferBytes();
    afterFull = afterYoung;
  };
}
