import { copyFileSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { type BuildOptions, build, type Plugin } from 'esbuild';
import { buildKernel } from './build-kernel.js';

const NOT_TRANSPILED = /\.d\.ts$|^core.kernel.assembly/;

const sourcesIn = (folder: string): string[] =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.ts') && !NOT_TRANSPILED.test(name))
    .map((name) => `${folder}/${name}`);

buildKernel();

for (const folder of ['bin', 'lib', 'lambdas']) rmSync(`dist/${folder}`, { recursive: true, force: true });

const MODULES: BuildOptions = { platform: 'node', format: 'esm', target: 'node20' };

await build({ ...MODULES, entryPoints: ['bin/cdk.ts', ...sourcesIn('lib')], outbase: '.', outdir: 'dist' });

copyFileSync('lib/archive/audit/check.sh', 'dist/lib/archive/audit/check.sh');

// A command starts a third sooner from a few chunks than from hundreds of modules.
await build({
  ...MODULES,
  entryPoints: ['bin/ember-warehouse.ts', 'bin/data-warehouse.ts', 'bin/demo.ts', 'lib/app/pieces/piece-worker.ts'],
  entryNames: '[name]',
  outdir: 'dist/bin',
  bundle: true,
  splitting: true,
  packages: 'external',
});

const SINGLE_FILE: BuildOptions = {
  ...MODULES,
  bundle: true,
  mainFields: ['module', 'main'],
  banner: {
    js: "import { createRequire as bundleRequire } from 'node:module'; const require = bundleRequire(import.meta.url);",
  },
};

// Each Lambda is one file with its SDK clients, so that synth needs neither Docker nor a bundler.
await build({
  ...SINGLE_FILE,
  entryPoints: sourcesIn('lambdas').map((source) => ({ in: source, out: source.replace(/\.ts$/, '/index') })),
  outdir: 'dist',
  outExtension: { '.js': '.mjs' },
  external: ['pg-native'],
});

// Only a host that reads Kafka needs this second file.
await build({ ...SINGLE_FILE, entryPoints: ['lib/app/kafka/broker.ts'], outfile: 'dist/forwarder-kafka.mjs' });
const kafkaApart: Plugin = {
  name: 'kafka-apart',
  setup: (bundler) =>
    bundler.onResolve({ filter: /\/broker\.js$/ }, () => ({ path: './forwarder-kafka.mjs', external: true })),
};

await build({
  ...SINGLE_FILE,
  plugins: [kafkaApart],
  entryPoints: ['bin/forwarder.ts'],
  outfile: 'dist/forwarder.mjs',
  // Only loading imports these, and only when it begins. They lead to Parquet, Iceberg, Glue and PostgreSQL.
  external: [
    '*/open-iceberg.js',
    '*/parquet-format.js',
    '*/loader-checks.js',
    '*/end-to-end.js',
    '*/glue-partitions.js',
    '*/stack-tables.js',
  ],
  define: { PACKAGE_VERSION: JSON.stringify(JSON.parse(readFileSync('package.json', 'utf8')).version) },
});
