import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';

/** A new empty folder, removed after the test file. */
export const tempFolder = () => mkdtempSync(join(process.env.EMBER_TEST_FOLDER, 'folder-'));
