#!/usr/bin/env node
import { dataWarehouseCommand } from '../lib/app/cli/data-warehouse.js';
import { main } from '../lib/app/cli/main.js';

await main(dataWarehouseCommand);
