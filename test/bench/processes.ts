import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { projectRoot } from '../support/cli.js';

export interface Usage {
  /** User and system time of all threads, from the start of the process to its exit. */
  readonly cpuSeconds: number;
  readonly wallSeconds: number;
  readonly peakMegabytes: number;
}

export const CLI = 'dist/bin/ember-warehouse.js';
export const FORWARDER = 'dist/forwarder.mjs';
const LAMBDA_TIMEOUT_SECONDS = '300';

const lastCore = () => /Cpus_allowed_list:.*?(\d+)\n/.exec(readFileSync('/proc/self/status', 'utf8'))[1];

/** Starts a Node program of this project. `done` gives its usage and its output, and fails if the program does. */
export function start(script: string, args: string[], { env = {}, oneCore = false, ipc = false } = {}) {
  const node = [process.execPath, '--import', `${projectRoot}test/bench/programs/report-usage.mjs`];
  const [command, ...rest] = [
    ...(oneCore ? ['taskset', '-c', lastCore()] : []),
    ...node,
    projectRoot + script,
    ...args,
  ];
  const startMs = performance.now();
  const child = spawn(command, rest, {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe', 'pipe', ...(ipc ? ['ipc' as const] : [])],
  });
  const kill = () => child.kill('SIGKILL');
  process.once('exit', kill);
  const outputs = [1, 2, 3].map((descriptor) => text(child.stdio[descriptor]));
  const done = once(child, 'exit').then(async ([status]): Promise<Usage & { stdout: string }> => {
    const wallSeconds = (performance.now() - startMs) / 1000;
    process.off('exit', kill);
    const [stdout, stderr, usage] = await Promise.all(outputs);
    if (status !== 0) throw new Error(`${script} ended with status ${status}:\n${stderr}`);
    return { ...JSON.parse(usage), wallSeconds, stdout };
  });
  return { child, done };
}

export const measure = (...args: Parameters<typeof start>) => start(...args).done;

/** A bundled handler in a process of its own, as Lambda runs it. */
export function startHandler(name: 'ingest' | 'loader' | 'housekeeper', env: object, { oneCore = false } = {}) {
  const args = [`${projectRoot}dist/lambdas/${name}/index.mjs`, 'handler', LAMBDA_TIMEOUT_SECONDS];
  const { child, done } = start('test/interop/deployment/lambda-runtime.mjs', args, { env, oneCore, ipc: true });
  return {
    /** The first call also waits for the bundle to load, but `cpuMs` is the handler's alone. */
    async invoke(event = {}): Promise<{ cpuMs: number }> {
      child.send({ event });
      const [outcome] = await Promise.race([once(child, 'message'), done.then(() => [{ error: 'It has exited.' }])]);
      if (outcome.error) throw new Error(`The ${name} handler failed: ${outcome.error}`);
      return outcome;
    },
    async stop() {
      child.disconnect();
      const usage = await done;
      // A handler logs its failures, and does not throw them.
      if (/"Failures":1/.test(usage.stdout)) throw new Error(`The ${name} handler failed:\n${usage.stdout}`);
      return usage;
    },
  };
}
