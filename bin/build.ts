import { readdirSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

const sourcesIn = (folder: string): string[] =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.ts') && !name.endsWith('.d.ts') && name !== 'build.ts')
    .map((name) => `${folder}/${name}`);

for (const folder of ['bin', 'lib', 'lambdas']) rmSync(`dist/${folder}`, { recursive: true, force: true });

await build({
  entryPoints: [...sourcesIn('bin'), ...sourcesIn('lib')],
  outbase: '.',
  outdir: 'dist',
  platform: 'node',
  format: 'esm',
  target: 'node20',
});

// Each Lambda is one file with its SDK clients, so that synth needs neither Docker nor a bundler.
await build({
  entryPoints: sourcesIn('lambdas').map((source) => ({ in: source, out: source.replace(/\.ts$/, '/index') })),
  outdir: 'dist',
  outExtension: { '.js': '.mjs' },
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  mainFields: ['module', 'main'],
  external: ['pg-native'],
  banner: {
    js: "import { createRequire as bundleRequire } from 'node:module'; const require = bundleRequire(import.meta.url);",
  },
});
