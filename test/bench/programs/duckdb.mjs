// The baseline for `run`: one statement in DuckDB. Prints its first value, which for COPY is the number of rows.
import { DuckDBInstance } from '@duckdb/node-api';

const instance = await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' });
const result = await (await instance.connect()).runAndReadAll(process.argv[2]);
console.log(String(result.getRows()[0][0]));
