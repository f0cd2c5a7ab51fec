/** `npm start`: a tour of the commands on a sample journal. It deletes nothing, and writes only in ./demo. */
import { spawnSync } from 'node:child_process';
import { createPublicKey, generateKeyPairSync } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { relative } from 'node:path';
import { Command } from 'commander';
import { readSqlFile } from '../lib/analysis/query/sql-files.js';
import { main } from '../lib/app/cli/main.js';
import { UsageError, WarehouseError } from '../lib/core/errors.js';
import { packagePath } from '../lib/core/runtime/package-root.js';
import { explainFileError } from '../lib/core/store/file-errors.js';

const FOLDER = 'demo';
const MARKER = `${FOLDER}/.made-by-npm-start`;
const JOURNAL = `${FOLDER}/journal.jsonl.gz`;
const WAREHOUSE = `${FOLDER}/warehouse`;
const REPORT = `${FOLDER}/report.html`;
const KEY = `${FOLDER}/seal.key`;
const PUBLIC_KEY = `${FOLDER}/seal.pub`;
const TARGET = ['--warehouse', WAREHOUSE];
const QUERIES = { filled_orders: 'json', bought_quantity: 'parquet', filled_orders_by_source: 'iceberg' };

const quote = (word: string): string => (/^[\w./,:-]+$/.test(word) ? word : `"${word}"`);
const spell = (args: readonly string[]): string => `npx ember-warehouse ${args.map(quote).join(' ')}`;

function run(args: readonly string[], stdout: 'inherit' | 'pipe'): string {
  const program = packagePath('dist', 'bin', 'ember-warehouse.js');
  const result = spawnSync(process.execPath, [program, ...args], {
    stdio: ['ignore', stdout, 'inherit'],
    encoding: 'utf8',
  });
  // Status 3 has said what needs attention, and has done its work.
  if (result.status === 0 || result.status === 3) return result.stdout;
  throw new WarehouseError(`The demo stopped at \`${args[0]}\`.`, {
    remedy: `To start afresh, move ./${FOLDER} away and run \`npm start\` again.`,
  });
}

function show(heading: string, args: readonly string[], stdout: 'inherit' | 'pipe' = 'inherit'): string {
  console.log(`\n# ${heading}\n$ ${spell(args)}`);
  return run(args, stdout);
}

function claimFolder(): void {
  if (existsSync(MARKER)) return;
  const foreign = [JOURNAL, WAREHOUSE, REPORT, KEY, PUBLIC_KEY].find((path) => existsSync(path));
  if (foreign) {
    throw new UsageError(`./${foreign} exists, and the demo did not make it.`, {
      remedy: 'Move it away, and start again.',
    });
  }
  try {
    mkdirSync(FOLDER, { recursive: true });
    writeFileSync(MARKER, '');
  } catch (error) {
    throw explainFileError(error, 'write', MARKER);
  }
}

/** Gives the head. */
function sealSample(): string {
  if (!existsSync(KEY)) {
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'prime256v1' });
    writeFileSync(KEY, privateKey.export({ format: 'pem', type: 'pkcs8' }), { mode: 0o600 });
  }
  writeFileSync(PUBLIC_KEY, createPublicKey(readFileSync(KEY)).export({ format: 'pem', type: 'spki' }));
  const said = show('Seal each day, with a key of its own.', ['seal', '--key', KEY, ...TARGET], 'pipe').trimEnd();
  console.log(said);
  return said.split(' ').at(-1)!;
}

/** The owner and id of an order, and the id of its fill that was busted. */
function orderWorthSeeing(): [string, string, string] {
  const sql =
    "SELECT DestinationId, OrderId, ReferenceEventId FROM messages WHERE Type = 'OrderTradeCancelEvent' ORDER BY Sequence LIMIT 1";
  const row = JSON.parse(run(['query', sql, ...TARGET, '--format', 'iceberg', '--output', 'json'], 'pipe'));
  return [row.DestinationId, row.OrderId, row.ReferenceEventId];
}

function demonstrate(): void {
  claimFolder();
  if (existsSync(JOURNAL))
    console.log(`# ${JOURNAL} is there from an earlier start, and nothing will be loaded twice.`);
  else show('Make up three days of trading.', ['sample', '--output', JOURNAL]);
  show('Load it in all three formats.', ['run', JOURNAL, ...TARGET, '--format', 'json,parquet,iceberg']);
  for (const [name, format] of Object.entries(QUERIES)) {
    const file = relative('.', packagePath('sql', 'queries', `${name}.sql`));
    const heading = `From Ember's manual: ${readSqlFile('queries', name).description}`;
    show(heading, ['query', '--file', file, ...TARGET, '--format', format]);
  }
  const trust = ['--public-key', PUBLIC_KEY, '--head', sealSample()];
  show('Prove that every table holds every record once, as sealed.', ['verify', JOURNAL, ...trust, ...TARGET]);
  const [owner, order, execution] = orderWorthSeeing();
  show('Find an order by the id of one of its executions.', ['find', execution, ...TARGET]);
  show('Draw it.', ['report', ...TARGET, '--output', REPORT]);

  const next = [
    ['status', ...TARGET],
    ['order', owner, order, ...TARGET],
    ['export', 'trades', '--net', '--symbol', 'BTC/USD', '--to', '2022-11-07T06:00', ...TARGET],
    ['query', 'SELECT * FROM daily_volume ORDER BY Turnover DESC LIMIT 10', ...TARGET],
    ['--help'],
  ];
  console.log(`\nOpen ${REPORT} in a browser. Then try:\n\n${next.map((args) => `  ${spell(args)}\n`).join('')}`);
  console.log('README.md lists the pages of the manual, and docs/deploy.md puts the same pipeline on AWS.');
}

await main(() =>
  new Command('demo').description('load, query, seal, verify and draw a sample journal in ./demo').action(demonstrate),
);
