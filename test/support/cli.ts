import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';

export const projectRoot = fileURLToPath(new URL('../..', import.meta.url));

/** The words that start a Node with 2 GB of addresses. They can stand for `node` below. */
export const limited = (node) => ['sh', '-c', 'ulimit -c 0 && ulimit -v 2097152 && exec "$@"', 'sh', node];

/** Starts a built command. `done` gives its status and output. */
export function startCli(
  args,
  { input, env, cwd, script = 'dist/bin/ember-warehouse.js', node = process.execPath } = {},
) {
  const [command, ...words] = [node, projectRoot + script, args].flat();
  const child = spawn(command, words, { cwd, env: { ...process.env, ...env } });
  const stdout = [];
  const stderr = [];
  child.stdout.on('data', (chunk) => stdout.push(chunk));
  child.stderr.on('data', (chunk) => stderr.push(chunk));
  // The command may stop before it has read its input.
  child.stdin.on('error', () => {});
  if (input !== undefined) child.stdin.end(input);
  const done = new Promise((resolve) =>
    child.on('close', (status, signal) => {
      const bytes = Buffer.concat(stdout);
      resolve({ status, signal, bytes, stdout: bytes.toString(), stderr: Buffer.concat(stderr).toString() });
    }),
  );
  return { child, done, stderr: () => Buffer.concat(stderr).toString() };
}

export const cli = (args, options = {}) => startCli(args, { input: '', ...options }).done;
