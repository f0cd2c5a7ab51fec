// The baseline for the forwarder: JSON.parse on each line, and nothing else. Prints the number of lines.
import { createReadStream } from 'node:fs';

let count = 0;
let rest = '';
for await (const text of createReadStream(process.argv[2], 'utf8')) {
  const lines = (rest + text).split('\n');
  rest = lines.pop();
  for (const line of lines) if (JSON.parse(line).Sequence > 0) count++;
}
console.log(count);
