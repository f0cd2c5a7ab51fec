import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { REGION } from '../../support/templates.js';

const RUNTIME = fileURLToPath(new URL('lambda-runtime.mjs', import.meta.url));

/**
 * Runs a function of a deployment in its own process: the bundle that synth produced, with the template's
 * environment and nothing else. Its access key is its role's logical id.
 */
export function startFunction(deployment, logicalId, endpoint) {
  const { Code, Handler, Timeout, Role, Environment } = deployment.template.Resources[logicalId].Properties;
  const [file, name] = Handler.split('.');
  const bundle = join(deployment.assembly, `asset.${Code.S3Key.replace('.zip', '')}`, `${file}.mjs`);
  return startBundle(bundle, name, Timeout, {
    ...deployment.resolve(Environment?.Variables),
    AWS_ENDPOINT_URL: endpoint,
    AWS_ACCESS_KEY_ID: Role['Fn::GetAtt'][0],
  });
}

export function startBundle(bundle, handlerName, timeoutSeconds, variables) {
  const child = fork(RUNTIME, [bundle, handlerName, timeoutSeconds], {
    execArgv: [],
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    env: {
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_CONFIG_FILE: devNull,
      AWS_SHARED_CREDENTIALS_FILE: devNull,
      AWS_REGION: REGION,
      AWS_SECRET_ACCESS_KEY: 'test',
      ...variables,
    },
  });
  let log = '';
  for (const output of [child.stdout, child.stderr]) {
    output.on('data', (chunk) => {
      log += chunk;
    });
  }
  const exited = once(child, 'close');
  let cpuMs = 0;
  return {
    cpuMs: () => cpuMs,
    log: () => log,
    /** One at a time, as in Lambda. */
    async invoke(event, simulatedNowMs = undefined) {
      child.send({ event, simulatedNowMs });
      const [outcome] = await Promise.race([once(child, 'message'), exited.then(() => [{ error: `Exited: ${log}` }])]);
      if (outcome.error) throw new Error(outcome.error);
      cpuMs += outcome.cpuMs;
      return outcome.result;
    },
    async stop() {
      child.kill();
      await exited;
    },
  };
}

/** Sends a custom resource's function one request, as CloudFormation does, and gives the reply that it uploads. */
export async function sendCustomResourceRequest(lambda, request) {
  let reply;
  const server = createServer(async (incoming, outgoing) => {
    reply = await json(incoming);
    outgoing.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    const ResponseURL = `http://127.0.0.1:${server.address().port}/`;
    await lambda.invoke({ StackId: 'stack', RequestId: 'request', ResponseURL, ...request });
    return reply;
  } finally {
    server.close();
  }
}
