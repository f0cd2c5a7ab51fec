// The one test that goes beyond loopback: npm fetches the tarball's dependencies from its registry.
import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, expect, it } from 'vitest';
import { projectRoot } from '../support/cli.js';
import { tempFolder } from '../support/files.js';

const SOURCES = ['bin', 'lambdas', 'lib', 'sql', 'docs', 'package.json', 'tsconfig.json'];
const STALE_FILE = 'dist/types/lib/removed.d.ts';
const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'));
const manifest = readJson(projectRoot, 'package.json');

/** What `npm run` and vitest add would let a child find this checkout's packages. */
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(npm_|NODE_PATH$)/.test(name)));
env.PATH = env.PATH.replaceAll(/[^:]*node_modules\/\.bin:/g, '');

async function run(cwd, command, ...args) {
  const { stdout } = await promisify(execFile)(command, args, { cwd, env }).catch((error) => {
    throw new Error(`${error.message}${error.stdout}`);
  });
  return stdout;
}

function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

/** Packing builds, so it gets a copy: other tests are using `dist`. */
async function pack() {
  const copy = tempFolder();
  for (const name of SOURCES) cpSync(join(projectRoot, name), join(copy, name), { recursive: true });
  symlinkSync(join(projectRoot, 'node_modules'), join(copy, 'node_modules'));
  write(join(copy, STALE_FILE), '');
  await run(copy, 'npm', 'pack');
  return join(copy, `${manifest.name}-${manifest.version}.tgz`);
}

let app;
const command = (name, ...args) => run(app, join(app, 'node_modules/.bin', name), ...args);

beforeAll(async () => {
  app = tempFolder();
  // As `cdk init` makes it: CommonJS, with a CDK of its own.
  const dependencies = Object.fromEntries(
    Object.entries(manifest.peerDependencies).map(([name, range]) => [name, range.replace('^', '')]),
  );
  write(join(app, 'package.json'), JSON.stringify({ private: true, dependencies }));
  await run(app, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', '--no-update-notifier', await pack());
  await command('ember-warehouse', 'sample', '--messages', '300', '--output', 'journal.jsonl');
});

it('ships a fresh build, and no second copy of the CDK', () => {
  const installed = join(app, 'node_modules', manifest.name);
  expect(existsSync(join(installed, 'dist/forwarder.mjs'))).toBe(true);
  expect(existsSync(join(installed, STALE_FILE))).toBe(false);
  expect(Object.keys(manifest.peerDependencies)).toEqual(['aws-cdk-lib', 'constructs']);
  expect(existsSync(join(installed, 'node_modules/aws-cdk-lib'))).toBe(false);
});

it('says what to do when a global install from git has no build tools', async () => {
  const repository = tempFolder();
  const { name, version, scripts } = manifest;
  write(join(repository, 'package.json'), JSON.stringify({ name, version, scripts }));
  cpSync(join(projectRoot, 'bin'), join(repository, 'bin'), { recursive: true });
  await run(repository, 'sh', '-c', 'git init && git add . && git -c user.name=a -c user.email=a@b commit -m a');
  const flags = ['--global', '--prefix', tempFolder(), '--allow-git=root'];
  await expect(run(app, 'npm', 'install', ...flags, `git+file://${repository}`)).rejects.toThrow('npm pack git+URL');
});

it('finds every package that a shipped module imports', async () => {
  const lib = join(app, 'node_modules', manifest.name, 'dist/lib');
  const imported = readdirSync(lib, { recursive: true })
    .filter((name) => name.endsWith('.js'))
    .flatMap((name) => [
      ...readFileSync(join(lib, name), 'utf8').matchAll(/(?:^import .*|^} from |import\()"([@\w][^":]*)"/gm),
    ])
    .map(([, specifier]) => /^(@[^/]+\/)?[^/]+/.exec(specifier)[0]);
  expect(Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies })).toEqual(
    expect.arrayContaining([...new Set(imported)]),
  );
  expect(imported).toContain('commander');
});

it('gives an ember-warehouse that loads, verifies, queries and reports', async () => {
  const onWarehouse = (...args) => command('ember-warehouse', ...args, '--warehouse', 'warehouse');
  expect(await command('ember-warehouse', '--version')).toBe(`${manifest.version}\n`);
  await onWarehouse('run', 'journal.jsonl', '--format', 'json,parquet,iceberg');
  await onWarehouse('verify', 'journal.jsonl');
  const sql = 'SELECT count(*) AS n, (SELECT count(*) > 0 FROM trades) AS traded FROM messages';
  expect(await onWarehouse('query', sql, '--format', 'iceberg', '--output', 'csv')).toMatch(/^n,traded\s+300,true\s+$/);
  await onWarehouse('report', '--output', 'report.html');
  expect(readFileSync(join(app, 'report.html'), 'utf8')).toContain('Chart.js v');
});

it('gives a data-warehouse that runs a unit', async () => {
  const unit = 'live = false, journal = "journal.jsonl", messages.loader.settings.folder = out';
  write(join(app, 'ember.conf'), `warehouse.laptop { ${unit} }`);
  expect(await command('data-warehouse', 'laptop', '--config', 'ember.conf')).toMatch(/messages-json +300 rows/);
});

it('gives constructs that an app imports with their types, and synthesises with the Lambda bundles', async () => {
  write(
    join(app, 'app.ts'),
    `import { App, Duration, Stack } from 'aws-cdk-lib';
    import { loadersFor, WarehousePipeline, WarehouseStorage } from 'ember-warehouse';

    const app = new App({ outdir: 'cdk.out' });
    const stack = new Stack(app, 'Trading');
    const storage = new WarehouseStorage(stack, 'Storage', {});
    const loaders = loadersFor(['json', 'parquet', 'iceberg']);
    new WarehousePipeline(stack, 'Pipeline', { storage, loaders, streamRetention: Duration.days(3), compactAtHour: 3 });
    // @ts-expect-error The types are real.
    export const wrong: Parameters<typeof loadersFor>[0] = ['csv'];
    app.synth();`,
  );
  const compilerOptions = { module: 'nodenext', target: 'es2022', strict: true, skipLibCheck: true, types: [] };
  write(join(app, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: ['app.ts'] }));
  await run(app, join(projectRoot, 'node_modules/.bin/tsc'));
  await run(app, process.execPath, 'app.js');

  const resources = Object.values(readJson(app, 'cdk.out/Trading.template.json').Resources);
  const functions = resources.filter(({ Type }) => Type === 'AWS::Lambda::Function');
  const assets = new Set(functions.map(({ Properties }) => Properties.Code.S3Key.replace('.zip', '')));
  expect(assets.size).toBe(readdirSync(join(projectRoot, 'lambdas')).length);
  for (const asset of assets) expect(readdirSync(join(app, `cdk.out/asset.${asset}`))).toContain('index.mjs');
  expect(resources.some(({ Type }) => Type === 'AWS::Athena::NamedQuery')).toBe(true);
});
