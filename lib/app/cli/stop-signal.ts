import { isRestarted } from './restart.js';
import { EXIT, say } from './terminal.js';

/** What a call that is under way may add to the time allowed for stopping. */
const LAST_CALL_MS = 5_000;
/** A terminal or systemd signals both Nodes of a restarted command, so the second hears one signal twice. */
const ECHO_MS = 500;

/** A store that stays silent holds a call for minutes. Leaving in the middle of one is as safe as a kill. */
function leaveAfter(milliseconds: number): NodeJS.Timeout {
  return setTimeout(() => {
    say('error: Stopped while waiting for an answer. Run again to go on; nothing is doubled.');
    process.exit(EXIT.failed);
  }, milliseconds);
}

/** Calls `stop` at the first SIGINT or SIGTERM, and lets a second one kill. Gives a function that stops listening. */
export function onFirstSignal(stop: (signal: NodeJS.Signals) => void): () => void {
  let isHeard = false;
  const release = (): void => void process.off('SIGINT', listen).off('SIGTERM', listen);
  const listen = (signal: NodeJS.Signals): void => {
    if (isHeard) return;
    isHeard = true;
    if (isRestarted) setTimeout(release, ECHO_MS).unref();
    else release();
    stop(signal);
  };
  process.on('SIGINT', listen).on('SIGTERM', listen);
  return () => {
    if (!isHeard) release();
  };
}

/** The first signal ends the input, so that what was read is committed. A second one kills, which is safe too. */
export function stopOnSignal(stopWithinMs: number): { signal: AbortSignal; release: () => void } {
  const controller = new AbortController();
  let deadline: NodeJS.Timeout | undefined;
  const stopListening = onFirstSignal(() => {
    say('Stopping once what was read is committed.');
    controller.abort();
    deadline = leaveAfter(stopWithinMs + LAST_CALL_MS);
  });
  const release = () => {
    stopListening();
    clearTimeout(deadline);
  };
  return { signal: controller.signal, release };
}
