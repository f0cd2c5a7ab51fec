#!/usr/bin/env node
import { main } from '../lib/app/cli/main.js';

// Importing the commands starts the kernel, which must wait until `main` has seen to any address limit.
await main(async () => (await import('../lib/app/cli/program.js')).createProgram());
