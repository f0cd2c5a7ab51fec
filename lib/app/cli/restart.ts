/**
 * V8 reserves up to 10 GB of addresses for each WebAssembly memory: the kernel's, and that of Node's own `fetch`. Only a
 * flag at Node's start prevents it, so under an address limit a command runs in a second Node.
 */

import { fork } from 'node:child_process';
import { once } from 'node:events';
import { STOP_SIGNALS } from '../../analysis/temporary.js';
import { describeError, WarehouseError } from '../../core/errors.js';
import { ADDRESS_LIMIT_REMEDY, addressLimitBytes } from '../../core/runtime/address-limit.js';
import { EXIT, formatCount } from './terminal.js';

const NO_GUARD_PAGES = '--disable-wasm-trap-handler';
/** 128 MB. Otherwise a memory reserves up to 4 GB to grow into, and leaves the heap nothing. */
const SMALL_MEMORIES = '--wasm-max-mem-pages=2048';
/** glibc reserves 64 MB for each arena, and by default makes one for each thread. */
const FEW_ARENAS = { MALLOC_ARENA_MAX: '2' };

/** How V8 and C++ end a process when an allocation fails. */
const CRASHES = ['SIGABRT', 'SIGTRAP', 'SIGILL', 'SIGSEGV'];
const FAILED_ALLOCATION = /alloc|memory|ENOMEM|failed to map segment/i;

const hasFlag = process.execArgv.includes(NO_GUARD_PAGES);
export const needsRestart = addressLimitBytes !== undefined && !hasFlag;
export const isRestarted = hasFlag && process.channel !== undefined;

function outOfAddresses(symptom: string): WarehouseError {
  const limit = `${formatCount(Math.round(addressLimitBytes! / 2 ** 20))} MB`;
  return new WarehouseError(
    `${symptom}\nThis process may reserve only ${limit} of addresses, which is the likely cause.`,
    {
      remedy: ADDRESS_LIMIT_REMEDY,
    },
  );
}

/** Names the address limit in an error that it may have caused. */
export function explainAllocation(error: unknown): unknown {
  const [symptom] = describeError(error).split('\n');
  const isOurs = error instanceof WarehouseError && (error.remedy !== undefined || !error.cause);
  return addressLimitBytes && !isOurs && FAILED_ALLOCATION.test(symptom!) ? outOfAddresses(symptom!) : error;
}

/** Runs this command again, passes signals on, and ends as it does. */
export async function restart(): Promise<void> {
  // In Node 22, merely importing `node:http` starts the WebAssembly of `fetch`, which fails here and is not needed.
  process.on('unhandledRejection', () => {});
  // A shell's `<(…)` names a descriptor, which only this process has.
  const args = process.argv.slice(2).map((arg) => arg.replace(/^\/(dev|proc\/self)\/fd\//, `/proc/${process.pid}/fd/`));
  const child = fork(process.argv[1]!, args, {
    execArgv: [...process.execArgv, NO_GUARD_PAGES, SMALL_MEMORIES],
    env: { ...FEW_ARENAS, ...process.env },
  });
  const passOn = (signal: NodeJS.Signals): void => void child.kill(signal);
  for (const signal of STOP_SIGNALS) process.on(signal, passOn);
  const [status, ending] = await once(child, 'exit');
  for (const signal of STOP_SIGNALS) process.off(signal, passOn);
  if (CRASHES.includes(ending)) throw outOfAddresses(`Node crashed with ${ending}.`);
  process.exitCode = status ?? EXIT.failed;
  if (ending) process.kill(process.pid, ending);
}

/** SIGKILL cannot be passed on, and must not leave the second Node running. */
export function endWithFirstNode(): void {
  process.once('disconnect', () => process.exit(EXIT.failed)).channel?.unref();
}
