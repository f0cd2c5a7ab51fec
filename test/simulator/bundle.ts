import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { compileFunction } from 'node:vm';
import { build } from 'esbuild';
import type { simulate } from './simulation.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Replaces text that stands exactly once in a source file. */
export interface Substitution {
  readonly file: string;
  readonly from: string;
  readonly to: string;
}

function substituted(substitutions: readonly Substitution[]) {
  const sources = new Map<string, string>();
  for (const { file, from, to } of substitutions) {
    const path = join(ROOT, file);
    const parts = (sources.get(path) ?? readFileSync(path, 'utf8')).split(from);
    if (parts.length !== 2) throw new Error(`${file} has ${JSON.stringify(from)} ${parts.length - 1} times, not once.`);
    sources.set(path, parts.join(to));
  }
  return sources;
}

/**
 * The simulator and the product as one script. A bundle's `import()` waits for no file, which would put real time into
 * a run; and a bug can be planted in it with no switch in the product.
 */
export async function loadSimulator(substitutions: readonly Substitution[] = []): Promise<typeof simulate> {
  const sources = substituted(substitutions);
  const plant = ({ path }) => (sources.has(path) ? { contents: sources.get(path), loader: 'ts' } : undefined);
  const { outputFiles } = await build({
    absWorkingDir: ROOT,
    entryPoints: ['test/simulator/simulation.ts'],
    bundle: true,
    write: false,
    platform: 'node',
    format: 'cjs',
    target: 'node20',
    external: ['@aws-sdk/*', 'avsc'],
    plugins: sources.size > 0 ? [{ name: 'plant', setup: ({ onLoad }) => onLoad({ filter: /\.ts$/ }, plant) }] : [],
  });
  const module = { exports: {} };
  const script = compileFunction(`'use strict';${outputFiles[0].text}`, ['module', 'require'], { filename: 'bundle' });
  script(module, createRequire(import.meta.url));
  return module.exports.simulate;
}
