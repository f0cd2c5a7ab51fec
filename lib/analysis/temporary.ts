import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { explainFileError } from '../core/store/file-errors.js';

export const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** A file or folder that holds order data, and so must not outlive the process, even one that a signal ends. */
export class TemporaryPath {
  constructor(readonly path: string) {
    process.on('exit', this.remove);
    for (const signal of STOP_SIGNALS) process.prependListener(signal, this.stop);
  }

  static folder(): TemporaryPath {
    try {
      return new TemporaryPath(mkdtempSync(join(tmpdir(), 'ember-query-')));
    } catch (error) {
      throw explainFileError(error, 'make a temporary folder in', tmpdir());
    }
  }

  readonly remove = (): void => {
    if (existsSync(this.path)) rmSync(this.path, { recursive: true, force: true });
    // Only now, or a second signal could end the process first.
    process.off('exit', this.remove);
    for (const signal of STOP_SIGNALS) process.off(signal, this.stop);
  };

  /** Listening takes away the signal's default, which is to end the process. So the last listener sends it again. */
  private readonly stop = (signal: NodeJS.Signals): void => {
    this.remove();
    if (process.listenerCount(signal) === 0) process.kill(process.pid, signal);
  };
}
