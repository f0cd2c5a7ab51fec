import { cpSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { sampleJournal } from '../../lib/app/sample/sample-journal.js';
import { canWriteZstd } from '../../lib/core/runtime/zstd.js';
import { cli } from '../support/cli.js';
import { tempFolder } from '../support/files.js';
import { codecsIn } from '../tables/parquet/fixtures.js';
import { serverBinary } from './servers/process.js';

// Node 24 writes the warehouse, and this Node, which is 20 in CI, works on it.
let journal;
let written;

async function succeed(warehouse, args, options = {}) {
  const result = await cli([...args, '--warehouse', warehouse], options);
  expect(result.status, result.stdout + result.stderr).toBe(0);
  return result;
}

beforeAll(async () => {
  [journal, written] = [join(tempFolder(), 'journal.jsonl'), tempFolder()];
  writeFileSync(journal, Buffer.concat([...sampleJournal({ seed: 1, messages: 600, startMs: Date.UTC(2026, 0, 5) })]));
  const flags = ['--format', 'parquet,iceberg', '--compression', 'ZSTD', '--max-batch-size', '200'];
  await succeed(written, ['run', journal, ...flags], { node: serverBinary('node24', 'node') });
  expect(await codecsIn(written)).toEqual(['ZSTD']);
});

it.each(['parquet', 'iceberg'])('queries and exports %s', async (format) => {
  const sql = 'SELECT count(DISTINCT Sequence) AS n FROM messages';
  expect((await succeed(written, ['query', sql, '--format', format, '--output', 'csv'])).stdout).toMatch(
    /^n\s+600\s+$/,
  );
  const exported = await succeed(written, ['export', 'messages', '--format', format]);
  expect(exported.stdout.trim().split('\n').length).toBeGreaterThan(599);
});

it('verifies, repairs and compacts, in GZIP if it must', async () => {
  await succeed(written, ['verify', journal]);
  const warehouse = tempFolder();
  cpSync(written, warehouse, { recursive: true });
  const table = join(warehouse, 'parquet/messages');
  const lost = readdirSync(table, { recursive: true }).find((name) => name.endsWith('.parquet'));
  rmSync(join(table, lost));

  const { stdout, stderr } = await succeed(warehouse, ['repair']);
  expect(stdout).toContain('1 object written');
  expect(stderr.includes('will be GZIP')).toBe(!canWriteZstd);
  expect(await codecsIn(table)).toEqual(canWriteZstd ? ['ZSTD'] : ['GZIP', 'ZSTD']);
  await succeed(warehouse, ['compact']);
  expect(await codecsIn(join(warehouse, 'parquet/ledger'))).toContain(canWriteZstd ? 'ZSTD' : 'GZIP');
  await succeed(warehouse, ['verify', journal]);

  // The loaders still ask for ZSTD.
  expect((await cli(['run', journal, '--warehouse', warehouse])).status).toBe(canWriteZstd ? 0 : 2);
});
