// Runs before every test file.
import { rmSync } from 'node:fs';
import { afterAll } from 'vitest';
import { isolateEnvironment } from './isolation.js';

const home = isolateEnvironment();
afterAll(() => rmSync(home, { recursive: true, force: true }));
