import { readdirSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

const sourcesIn = (folder: string): string[] =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.ts') && !name.endsWith('.d.ts') && name !== 'build.ts')
    .map((name) => `${folder}/${name}`);

for (const folder of ['bin', 'lib']) rmSync(`dist/${folder}`, { recursive: true, force: true });

await build({
  entryPoints: [...sourcesIn('bin'), ...sourcesIn('lib')],
  outbase: '.',
  outdir: 'dist',
  platform: 'node',
  format: 'esm',
  target: 'node20',
});
