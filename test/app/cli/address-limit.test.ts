import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { cli, limited, projectRoot, startCli } from '../../support/cli.js';
import { tempFolder } from '../../support/files.js';
import { linesFrom } from '../../support/memory-warehouse.js';
import { toLines } from '../../support/messages.js';

const node = limited(process.execPath);
const input = toLines(linesFrom(1, 50));

test('run, verify and query work within 2 GB of addresses', async () => {
  const target = ['--warehouse', tempFolder()];
  const succeed = async (...args) => {
    const result = await cli([...args, ...target], { node, input });
    expect(result.status, result.stderr).toBe(0);
    return result.stdout;
  };
  await succeed('run', '-', '--format', 'json,parquet,iceberg');
  await succeed('verify', '-');
  expect(await succeed('query', 'SELECT count(*) AS n FROM messages', '--output', 'csv')).toBe('n\n50\n');

  expect(await cli(['query', 'SELECT len(list(range)) FROM range(1000000000)', ...target], { node })).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/Out of Memory.*\n.*only 2,048 MB of addresses.*\nRaise or remove `ulimit -v`/),
  });
});

test.each(['dist/bin/data-warehouse.js', 'dist/bin/demo.js', 'dist/forwarder.mjs'])(
  '%s starts, and keeps its exit status',
  async (script) => {
    expect(await cli(['--unknown'], { node, script })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("unknown option '--unknown'"),
    });
  },
);

test("a shell's process substitution is read", () => {
  const args = [...node, join(projectRoot, 'dist/bin/ember-warehouse.js'), 'run', '--warehouse', tempFolder()];
  const script = '"$@" <(printf %s "$JOURNAL")';
  const env = { ...process.env, JOURNAL: input };
  expect(execFileSync('bash', ['-c', script, 'bash', ...args], { env, encoding: 'utf8' })).toContain('50 new records');
});

test('a program that imports the kernel is told why it cannot start', () => {
  const [command, ...args] = [...node, join(projectRoot, 'dist/lib/core/kernel/kernel.js')];
  expect(spawnSync(command, args, { encoding: 'utf8' }).stderr).toMatch(/kernel cannot start.*ulimit -v/s);
});

async function startFollowing() {
  const [journal, warehouse] = [join(tempFolder(), 'journal.jsonl'), tempFolder()];
  writeFileSync(journal, input);
  const running = startCli(['run', journal, '--follow', '--warehouse', warehouse], { node });
  onTestFinished(() => void running.child.kill('SIGKILL'));
  const staged = () => JSON.parse(readFileSync(join(warehouse, '_state/progress.json'))).terms[0].staged;
  await vi.waitFor(() => expect(staged()).toBe(50), 60_000);
  const first = running.child.pid;
  return { ...running, first, second: Number(readFileSync(`/proc/${first}/task/${first}/children`, 'utf8')) };
}

test.each([[['first']], [['second', 'first']]])('SIGTERM to %j commits what was read', async (names) => {
  const running = await startFollowing();
  for (const name of names) process.kill(running[name], 'SIGTERM');
  expect(await running.done).toMatchObject({ status: 0, stdout: expect.stringMatching(/messages-json +50 rows/) });
});

test('SIGKILL ends the second Node too', async () => {
  const { first, done } = await startFollowing();
  process.kill(first, 'SIGKILL');
  // The output closes only when both have ended.
  expect(await done).toMatchObject({ signal: 'SIGKILL', stdout: '' });
});

test('a crash names the limit', async () => {
  const { second, done } = await startFollowing();
  process.kill(second, 'SIGABRT');
  expect(await done).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/crashed with SIGABRT.*\n.*2,048 MB.*\nRaise or remove `ulimit -v`/),
  });
});
