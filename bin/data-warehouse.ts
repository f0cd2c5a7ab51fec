#!/usr/bin/env node
import { dataWarehouseCommand } from '../lib/cli/data-warehouse.js';
import { main } from '../lib/cli/main.js';

await main(dataWarehouseCommand());
