import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { CloudFormation } from '@aws-sdk/client-cloudformation';
import { afterAll, afterEach, beforeAll, expect, it, vi } from 'vitest';
import { sampleJournal } from '../../lib/app/sample/sample-journal.js';
import { openStore } from '../../lib/app/warehouse/open-store.js';
import { openTable } from '../../lib/app/warehouse/open-table.js';
import { recordComparer } from '../../lib/archive/compare/compare-records.js';
import { clientConfig } from '../../lib/aws/clients.js';
import { writeOutputs } from '../../lib/aws/stack-outputs.js';
import { systemClock as clock } from '../../lib/core/runtime/clock.js';
import { silentLog as log } from '../../lib/core/runtime/log.js';
import { defaultLoader } from '../../lib/core/settings.js';
import { keepHouse } from '../../lib/pipeline/housekeeper/housekeeping.js';
import { Loader } from '../../lib/pipeline/loader/loader.js';
import { registerLoader } from '../../lib/pipeline/loader/registry.js';
import { ingest } from '../../lib/pipeline/staging/ingest.js';
import { startHttpServer } from '../fakes/http-server.js';
import { cli, limited, projectRoot } from '../support/cli.js';
import { tempFolder } from '../support/files.js';
import { fromLines, toLines } from '../support/messages.js';
import { firstRelease } from './earlier-release.js';
import { startKinesalite } from './servers/kinesalite.js';
import { startMoto } from './servers/moto.js';
import { serverBinary } from './servers/process.js';

const BUNDLE = join(projectRoot, 'dist/forwarder.mjs');
const JOURNAL = fromLines(Buffer.concat([...sampleJournal({ seed: 1, messages: 600, messagesPerSecond: 100 })]));
const PATIENTLY = { timeout: 120_000, interval: 100 };

let moto;
let kinesalite;
const cleanUps = [];
beforeAll(async () => {
  [moto, kinesalite] = await Promise.all([startMoto(), startKinesalite()]);
});
afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));
afterAll(() => Promise.all([moto?.stop(), kinesalite?.stop()]));

async function createStack(name, description) {
  const outputs = Object.entries(writeOutputs(description, JSON.stringify)).map(([key, Value]) => [key, { Value }]);
  const template = { Resources: { Queue: { Type: 'AWS::SQS::Queue' } }, Outputs: Object.fromEntries(outputs) };
  const client = new CloudFormation(clientConfig(moto.access));
  await client.createStack({ StackName: name, TemplateBody: JSON.stringify(template) });
}

/** A stack's outputs, its stream, and a loop that does the work of its functions. */
async function startWarehouse() {
  const stream = await kinesalite.createStream(2);
  const [warehouseLocation, stateLocation] = [await moto.createBucket(), await moto.createBucket()];
  const state = await openStore(stateLocation, moto.access);
  const settings = { ...defaultLoader('messages', 'json'), s3: moto.access, commitPeriodMs: 3_600_000 };
  const table = await openTable(settings, { warehouseLocation, clock, random: Math.random, log });
  await registerLoader({ state, table, settings });
  const openOwnTable = async () => table;
  const housekeeper = { state, clock, log, compare: recordComparer({ state, log, openTable: openOwnTable }) };
  await keepHouse(housekeeper);
  const stack = { region: 'us-east-1', streamName: stream.name, workgroup: 'w', databases: {}, loaders: [] };
  await createStack(stream.name, { ...stack, warehouseLocation, stateLocation });

  const loader = new Loader({ state, table, settings, clock, log });
  const stopping = new AbortController();
  const places = new Map();
  let staged = 0;
  const running = (async () => {
    while (!stopping.signal.aborted) {
      for (const { id } of await stream.shards()) {
        for (const { data, sequenceNumber } of await stream.read(id, places.get(id))) {
          await ingest(state, data, clock);
          places.set(id, sequenceNumber);
        }
      }
      await loader.pass({});
      staged = (await keepHouse(housekeeper)).terms[0]?.staged ?? 0;
      await clock.sleep(200, stopping.signal);
    }
  })();
  cleanUps.push(() => {
    stopping.abort();
    return running;
  });
  return {
    stack: stream.name,
    untilStaged: (line) => vi.waitUntil(() => staged >= JSON.parse(line).Sequence, PATIENTLY),
    async rows() {
      const chunks = [];
      for await (const file of table.files()) for await (const lines of file.read()) chunks.push(lines);
      return fromLines(Buffer.concat(chunks)).sort((a, b) => JSON.parse(a).Sequence - JSON.parse(b).Sequence);
    },
  };
}

/** Runs a copy of the bundle in a folder with no package around it. */
function startForwarder(args, { node = process.execPath, env = {}, bundle = BUNDLE } = {}) {
  const cwd = tempFolder();
  copyFileSync(bundle, join(cwd, 'forwarder.mjs'));
  const [command, ...words] = [node, 'forwarder.mjs', args].flat();
  const child = spawn(command, words, {
    cwd,
    env: { ...process.env, NODE_PATH: '', ...moto.env, ...kinesalite.env, ...env },
  });
  cleanUps.push(() => child.kill('SIGKILL'));
  let stderr = '';
  child.stderr.on('data', (chunk) => {
    stderr += chunk;
  });
  const done = Promise.all([text(child.stdout), once(child, 'close')]);
  return { child, stderr: () => stderr, done: done.then(([stdout, [status]]) => ({ status, stdout, stderr })) };
}

function writeJournal(lines) {
  const path = join(tempFolder(), 'journal.jsonl');
  writeFileSync(path, toLines(lines));
  return path;
}

it('holds no CDK, DuckDB, Parquet, Iceberg or PostgreSQL', () => {
  const sources = readFileSync(BUNDLE, 'utf8').match(/^\/\/ \S+\.[cm]?[jt]s$/gm);
  expect(sources).toContain('// lib/pipeline/forwarder/forwarder.ts');
  expect(sources.filter((path) => /cdk|duckdb|parquet|arrow|iceberg\/|avsc|\/pg[/-]|client-glue/.test(path))).toEqual(
    [],
  );
});

it('takes a journal from the forwarder of release 0.1, and lets it go on where it stopped', async () => {
  const warehouse = await startWarehouse();
  const bundle = join(firstRelease(), 'dist/forwarder.mjs');
  const run = (...args) => startForwarder([...args, '--stack', warehouse.stack], { bundle }).done;
  expect(await run('doctor')).toMatchObject({ status: 0 });
  expect(await run(writeJournal(JOURNAL.slice(0, 400)))).toMatchObject({ status: 0, stderr: '' });
  expect(JSON.parse((await run(writeJournal(JOURNAL), '--json')).stdout)).toMatchObject({ sent: 200, attention: [] });
  expect(await warehouse.rows()).toEqual(JOURNAL);
});

it('has release 0.1 refuse a warehouse that has been revised', async () => {
  const target = ['--warehouse', tempFolder()];
  const program = join(firstRelease(), 'dist/bin/ember-warehouse.js');
  const byFirstRelease = (...args) => spawnSync(process.execPath, [program, ...args, ...target], { encoding: 'utf8' });
  expect(byFirstRelease('run', writeJournal(JOURNAL), '--max-batch-size', '100').status).toBe(0);
  expect((await cli(['compact', ...target])).status).toBe(0);
  for (const command of [['verify'], ['restore'], ['status'], ['run', writeJournal(JOURNAL)]]) {
    expect(byFirstRelease(...command)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('format version 2'),
    });
  }
  expect((await cli(['verify', writeJournal(JOURNAL), ...target])).status).toBe(0);
});

it('has release 0.1 refuse a ZSTD loader, whose files it would spoil', async () => {
  const target = ['--warehouse', tempFolder()];
  const load = ['run', writeJournal(JOURNAL), '--format', 'parquet', '--table', 'messages', ...target];
  expect((await cli([...load, '--compression', 'ZSTD'], { node: serverBinary('node24', 'node') })).status).toBe(0);
  const program = join(firstRelease(), 'dist/bin/ember-warehouse.js');
  for (const command of [load, ['status', ...target]]) {
    expect(spawnSync(process.execPath, [program, ...command], { encoding: 'utf8' })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('format version 2'),
    });
  }
});

it.each([
  ['this Node', () => process.execPath],
  ['Node 24', () => serverBinary('node24', 'node')],
  ['Node 22 under ulimit -v', () => limited(serverBinary('node22', 'node'))],
])('checks its host and forwards a journal once, alone in a folder, on %s', async (_, findNode) => {
  const warehouse = await startWarehouse();
  const run = (...args) => startForwarder([...args, '--stack', warehouse.stack], { node: findNode() }).done;
  expect(await run('doctor')).toMatchObject({ status: 0, stdout: expect.stringMatching(/^ok +sending/m) });

  const journal = writeJournal(JOURNAL);
  expect(await run(journal)).toMatchObject({ status: 0, stderr: '' });
  expect(JSON.parse((await run(journal, '--json')).stdout)).toMatchObject({ sent: 0 });
  expect(await warehouse.rows()).toEqual(JOURNAL);
});

it('follows the journal of a configuration through an outage, and commits what it has read on SIGTERM', async () => {
  const warehouse = await startWarehouse();
  let isDown = false;
  const proxy = await startHttpServer(async ({ headers, body }) => {
    if (isDown) return 'drop';
    const reply = await fetch(kinesalite.url, { method: 'POST', headers, body });
    return { status: reply.status, body: await reply.text() };
  });
  cleanUps.push(proxy.stop);
  const journal = writeJournal(JOURNAL.slice(0, 300));
  const config = join(tempFolder(), 'ember.conf');
  writeFileSync(config, `warehouse.aws { journal = "${journal}", stack = "${warehouse.stack}" }`);

  const forwarder = startForwarder(['--config', config, '--follow'], { env: { AWS_ENDPOINT_URL_KINESIS: proxy.url } });
  await warehouse.untilStaged(JOURNAL[299]);
  isDown = true;
  appendFileSync(journal, toLines(JOURNAL.slice(300)));
  await vi.waitUntil(() => forwarder.stderr().includes('will keep trying'), PATIENTLY);
  isDown = false;
  await warehouse.untilStaged(JOURNAL.at(-1));
  expect(await warehouse.rows()).toEqual([]);

  forwarder.child.kill('SIGTERM');
  expect(await forwarder.done).toMatchObject({ status: 0, stdout: expect.stringContaining('600 new records') });
  await vi.waitFor(async () => expect(await warehouse.rows()).toEqual(JOURNAL), PATIENTLY);
});
