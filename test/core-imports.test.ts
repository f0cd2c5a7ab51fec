import { readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { expect, test } from 'vitest';
import { projectRoot } from './support/cli.js';

const AWS_PACKAGE = /^(@aws-|@smithy\/|aws-cdk|constructs$)/;
const OUTSIDE_CORE = /^lib\/((aws|cli|doctor|stacks|warehouse)\/|lambda\/(open-loader|runtime|setup)\.ts|index\.ts)/;
const STATIC_IMPORT = /^(?:import|export) (?!type )(?:[\w\s{},*]* from )?'([^']+)'/gm;
const ANY_IMPORT = /(?:from |import\(?\s*)'([^']+)'/g;

const importsOf = (file, pattern) =>
  [...readFileSync(join(projectRoot, file), 'utf8').matchAll(pattern)].map(([, name]) =>
    name.startsWith('.') ? posix.join(posix.dirname(file), name).replace(/(\.js)?$/, '.ts') : name,
  );

/** The AWS packages that these files name, or that load with them. An adapter behind `import()` does not. */
function awsPackagesOf(files) {
  const reached = new Set(files);
  for (const file of reached) {
    for (const name of importsOf(file, STATIC_IMPORT)) if (name.startsWith('lib/')) reached.add(name);
  }
  return [...reached].flatMap((file) =>
    importsOf(file, ANY_IMPORT).flatMap((name) => (AWS_PACKAGE.test(name) ? `${file}: ${name}` : [])),
  );
}

test('the core loads neither the AWS SDK nor CDK', () => {
  const files = readdirSync(join(projectRoot, 'lib'), { recursive: true }).map((name) => `lib/${name}`);
  const core = files.filter((file) => file.endsWith('.ts') && !OUTSIDE_CORE.test(file));
  expect(core).toContain('lib/loader/loader.ts');
  expect(awsPackagesOf(core)).toEqual([]);
});

test('an AWS package is found behind another file', () => {
  expect(awsPackagesOf(['lib/index.ts'])).toContain('lib/stacks/storage.ts: aws-cdk-lib');
});
