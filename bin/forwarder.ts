#!/usr/bin/env node
// Built into the single file dist/forwarder.mjs.
import { forwarderDoctorCommand } from '../lib/app/cli/doctor.js';
import { forwardCommand } from '../lib/app/cli/forward.js';
import { main } from '../lib/app/cli/main.js';

declare const PACKAGE_VERSION: string;

await main(() =>
  forwardCommand('node forwarder.mjs')
    .name('forwarder.mjs')
    .version(PACKAGE_VERSION)
    .enablePositionalOptions()
    .addCommand(forwarderDoctorCommand()),
);
