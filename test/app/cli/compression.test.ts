import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import zlib from 'node:zlib';
import { expect, test } from 'vitest';
import { cli } from '../../support/cli.js';
import { tempFolder } from '../../support/files.js';
import { linesFrom } from '../../support/memory-warehouse.js';
import { toLines } from '../../support/messages.js';
import { codecsIn } from '../../tables/parquet/fixtures.js';

const input = toLines(linesFrom(1, 50));

function configured(warehouse) {
  const file = join(tempFolder(), 'ember.conf');
  const settings = `folder = "${warehouse}", format = PARQUET, compression = ZSTD`;
  writeFileSync(file, `warehouse.desk { live = false, messages.loader.settings { ${settings} } }`);
  return ['--config', file, '--unit', 'desk'];
}

const flagged = (warehouse) => ['--warehouse', warehouse, '--format', 'json,parquet,iceberg', '--compression', 'ZSTD'];

if ('zstdCompressSync' in zlib) {
  test.each([flagged, configured])('ZSTD is written, and verifies: %#', async (choose) => {
    const warehouse = tempFolder();
    expect((await cli(['run', '-', ...choose(warehouse)], { input })).status).toBe(0);
    expect(await codecsIn(warehouse)).toEqual(['ZSTD']);
    expect((await cli(['verify', '-', '--warehouse', warehouse], { input })).status).toBe(0);
  });

  test('only the checkpoints of ZSTD loaders are closed to release 0.1', async () => {
    const warehouse = tempFolder();
    await cli(['run', '-', ...flagged(warehouse)], { input });
    const versionOf = (format) =>
      JSON.parse(readFileSync(join(warehouse, `_state/loaders/messages-${format}.json`), 'utf8')).version;
    expect(['json', 'parquet', 'iceberg'].map(versionOf)).toEqual([1, 2, 2]);
  });
} else {
  test.each([flagged, configured])('ZSTD is refused before anything is stored: %#', async (choose) => {
    const warehouse = join(tempFolder(), 'new');
    expect(await cli(['run', '-', ...choose(warehouse)], { input })).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/messages-parquet is to be compressed with ZSTD.*\nUse Node 22\.15/),
    });
    expect(existsSync(warehouse)).toBe(false);
  });

  test('doctor finds that this Node cannot run a ZSTD loader', async () => {
    expect(await cli(['doctor', ...configured(tempFolder())])).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('Use Node 22.15'),
    });
  });
}

test('ZSTD is refused for JSON alone', async () => {
  expect(await cli(['run', '-', '--warehouse', tempFolder(), '--compression', 'ZSTD'], { input })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('ZSTD is for Parquet and Iceberg'),
  });
});
