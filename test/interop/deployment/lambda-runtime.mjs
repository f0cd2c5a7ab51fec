// Stands in for Lambda's runtime: loads one bundle, and invokes its handler for each message from the parent.
import { pathToFileURL } from 'node:url';

const [file, name, timeoutSeconds] = process.argv.slice(2);
const realNow = Date.now;
let nowMs;
Date.now = () => nowMs ?? realNow();
const loading = import(pathToFileURL(file));

process.on('disconnect', () => process.exit());
process.on('message', async ({ event, simulatedNowMs }) => {
  nowMs = simulatedNowMs;
  const handler = (await loading)[name];
  const startMs = Date.now();
  const cpuBefore = process.cpuUsage();
  const context = { getRemainingTimeInMillis: () => startMs + timeoutSeconds * 1000 - Date.now() };
  const outcome = await handler(event, context).then(
    (result) => ({ result }),
    (error) => ({ error: error.stack }),
  );
  const { user, system } = process.cpuUsage(cpuBefore);
  // The log goes out first, so that the parent has it with the outcome.
  process.stdout.write('', () => process.send({ ...outcome, cpuMs: (user + system) / 1000 }));
});
