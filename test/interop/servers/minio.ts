import { tempFolder } from '../../support/files.js';
import { answersOk, freePort, serverBinary, startServer } from './process.js';
import { s3Server } from './s3-server.js';

const USER = 'minio-user';
const PASSWORD = 'minio-password';

/** An S3-compatible store that checks signatures. */
export async function startMinio() {
  const address = `127.0.0.1:${await freePort()}`;
  const server = await startServer({
    command: serverBinary('services', 'minio'),
    args: ['server', tempFolder(), '--quiet', '--address', address, '--certs-dir', tempFolder()],
    env: {
      MINIO_ROOT_USER: USER,
      MINIO_ROOT_PASSWORD: PASSWORD,
      MINIO_BROWSER: 'off',
      MINIO_UPDATE: 'off',
      MINIO_CALLHOME_ENABLE: 'off',
    },
    isReady: () => answersOk(`http://${address}/minio/health/cluster`),
  });
  return { ...server, ...s3Server(`http://${address}`, USER, PASSWORD) };
}
