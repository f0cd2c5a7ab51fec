import { answersOk, freePort, serverBinary, startServer } from './process.js';
import { s3Server } from './s3-server.js';

/** S3, Glue, SQS, Secrets Manager and CloudFormation on one port. It takes any credentials. */
export async function startMoto() {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const server = await startServer({
    command: serverBinary('python', 'python'),
    args: ['-m', 'moto.server', '--host', '127.0.0.1', '--port', String(port)],
    isReady: () => answersOk(`${url}/moto-api/`),
  });
  return { ...server, ...s3Server(url, 'test', 'test') };
}
