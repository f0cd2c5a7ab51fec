import { setFlagsFromString } from 'node:v8';

/**
 * Gigabytes of short-lived buffers pass through a heap of a few megabytes. V8 counts them against a limit that follows
 * the heap's size, and by default spends a quarter of all CPU time on full collections. Only a program's entry point
 * may call this.
 */
export function tuneHeapForStreaming(): void {
  setFlagsFromString('--heap-growing-percent=400');
}
