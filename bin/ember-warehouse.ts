#!/usr/bin/env node
import { main } from '../lib/cli/main.js';
import { createProgram } from '../lib/cli/program.js';

await main(createProgram());
