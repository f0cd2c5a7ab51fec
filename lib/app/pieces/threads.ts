import { Worker } from 'node:worker_threads';
import { type Outcome, resultOf, throughJson } from '../../archive/pieces/outcome.js';
import type { Attempt, Executor } from '../../archive/pieces/parallel-runner.js';
import { describeError, TransientError } from '../../core/errors.js';
import { usableCores } from '../../core/runtime/address-limit.js';
import { Gate } from '../../core/runtime/gate.js';
import { eagerCollector } from '../../core/runtime/heap.js';
import type { Log } from '../../core/runtime/log.js';
import type { Warehouse, WarehouseAddress } from '../warehouse/warehouse.js';
import { type PieceHost, runPiece } from './run-piece.js';

/** Starting a thread takes about as long as reading this much. */
const WORTH_A_THREAD_BYTES = 4 * 2 ** 20;
const HELD_BYTES_A_CORE = 64 * 2 ** 20;

export interface ThreadRequest {
  readonly kind: string;
  readonly job: unknown;
}

export type ThreadMessage =
  { readonly bytes: number } | { readonly level: keyof Log; readonly text: string } | { readonly outcome: Outcome };

export const hostOf = ({ root, state, openRegisteredTable }: Warehouse, log: Log): PieceHost => ({
  ...{ root, state, log },
  openTable: openRegisteredTable,
  freeMemory: eagerCollector(),
});

/** Runs pieces on every core: one in this thread, and the others in threads that start when they are needed. */
export class Threads implements Executor {
  readonly memoryBytes: number;
  private readonly host: PieceHost;
  private readonly ownThread = new Gate(1);
  private ownPieces = 0;
  private readonly workers = new Set<Worker>();
  private readonly idle = new Set<Worker>();

  constructor(
    private readonly warehouse: Warehouse,
    private readonly log: Log,
    readonly width = usableCores(),
  ) {
    this.host = hostOf(warehouse, log);
    this.memoryBytes = width * HELD_BYTES_A_CORE;
  }

  async attempt({ kind, job, bytesLeft, onBytes }: Attempt): Promise<unknown> {
    let total = 0;
    const count = (bytes: number): void => {
      total += bytes;
      onBytes(total);
    };
    if (this.ownPieces > 0 && (this.idle.size > 0 || bytesLeft >= WORTH_A_THREAD_BYTES))
      return resultOf(await this.inWorker({ kind: kind.name, job: throughJson(job) }, count));
    this.ownPieces++;
    try {
      return throughJson(await this.ownThread.through(1, () => runPiece(this.host, kind, throughJson(job), count)));
    } finally {
      this.ownPieces--;
    }
  }

  async close(): Promise<void> {
    await Promise.all(Array.from(this.workers, (worker) => worker.terminate()));
  }

  private inWorker(request: ThreadRequest, onBytes: (bytes: number) => void): Promise<Outcome> {
    const [worker = this.start()] = this.idle;
    this.idle.delete(worker);
    return new Promise((resolve, reject) => {
      const onError = (cause: unknown) =>
        reject(new TransientError(`Its thread ended: ${describeError(cause)}`, { cause }));
      const onExit = (code: number) => onError(`exit status ${code}.`);
      const onMessage = (message: ThreadMessage): void => {
        if ('bytes' in message) onBytes(message.bytes);
        else if ('text' in message) this.log[message.level](message.text);
        else {
          this.idle.add(worker.off('message', onMessage).off('error', onError).off('exit', onExit));
          resolve(message.outcome);
        }
      };
      worker.on('message', onMessage).on('error', onError).on('exit', onExit).postMessage(request);
    });
  }

  private start(): Worker {
    const { location, unit, stack } = this.warehouse;
    const workerData: WarehouseAddress = { location, unit, stack };
    const worker = new Worker(new URL('./piece-worker.js', import.meta.url), { workerData });
    const retire = () => void this.idle.delete(worker);
    this.workers.add(worker.on('error', retire).on('exit', retire));
    return worker;
  }
}
