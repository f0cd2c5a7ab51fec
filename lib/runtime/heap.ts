import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

// These change the whole process, so only a command or a handler may call them.

/** About 8 MB of journal. */
const YOUNG_EVERY_RECORDS = 6_500;
/** Buffers that outlive two young collections are freed only by a full one, which takes ten times as long. */
const FULL_AT_GROWTH_BYTES = 12 * 1024 * 1024;

/**
 * Gigabytes of short-lived buffers pass through a heap of a few megabytes. V8 counts them against a limit that follows
 * the heap's size, and by default spends a quarter of all CPU time on full collections.
 */
export function tuneHeapForStreaming(): void {
  setFlagsFromString('--heap-growing-percent=400');
}

/**
 * Gives a function to call with the records read so far. It frees dead buffers as the input passes, where V8 would let
 * over 60 MB of them pile up. That keeps a forwarder small, and lets it read into memory that is still cached.
 */
export function eagerCollector(): (records: number) => void {
  setFlagsFromString('--expose-gc');
  const collect: (options?: { type: 'minor' }) => void = runInNewContext('gc');
  let collectedAt = 0;
  let leastBytes = Infinity;
  return (records) => {
    if (records < collectedAt + YOUNG_EVERY_RECORDS) return;
    collectedAt = records;
    const bytes = getHeapStatistics().external_memory;
    leastBytes = Math.min(leastBytes, bytes);
    if (bytes < leastBytes + FULL_AT_GROWTH_BYTES) return collect({ type: 'minor' });
    collect();
    leastBytes = Infinity;
  };
}
