import { execFile } from 'node:child_process';
import { chownSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { freePort, serverBinary, startServer } from './process.js';

const run = promisify(execFile);
const NOBODY = 65534;
const USER = 'ember';
const PASSWORD = 'postgres-password';
const DATABASE = 'postgres';

/** PostgreSQL refuses to run as root. As nobody it must still read its own files, which lie in root's home. */
const AS_NOBODY = [
  'setpriv',
  `--reuid=${NOBODY}`,
  `--regid=${NOBODY}`,
  '--clear-groups',
  '--inh-caps=+dac_read_search',
  '--ambient-caps=+dac_read_search',
  '--securebits=+no_setuid_fixup',
];
const isRoot = process.getuid() === 0;
const commandLine = (name) => [...(isRoot ? AS_NOBODY : []), serverBinary('services', name)];

/** `url` holds the user and password, and `jdbcUrl` does not. */
export async function startPostgres() {
  const folder = mkdtempSync(join(tmpdir(), 'ember-postgres-'));
  const removeFolder = () => rmSync(folder, { recursive: true, force: true });
  try {
    if (isRoot) chownSync(folder, NOBODY, NOBODY);
    const data = join(folder, 'data');
    const passwordFile = join(folder, 'password');
    writeFileSync(passwordFile, PASSWORD);
    const [initdb, ...initdbArgs] = commandLine('initdb');
    const authentication = ['--username', USER, '--pwfile', passwordFile, '--auth', 'scram-sha-256'];
    await run(initdb, [...initdbArgs, data, ...authentication, '--no-sync', '--no-locale', '-E', 'UTF8'], { cwd: '/' });

    const port = await freePort();
    const url = `postgresql://${USER}:${PASSWORD}@127.0.0.1:${port}/${DATABASE}`;
    const [command, ...args] = commandLine('postgres');
    const server = await startServer({
      command,
      args: [...args, '-D', data, '-h', '127.0.0.1', '-p', String(port), '-k', '', '-F'],
      // Ends its child processes too.
      stopSignal: 'SIGQUIT',
      async isReady() {
        const client = new pg.Client(url);
        await client.connect();
        await client.end();
        return true;
      },
    });
    const jdbcUrl = `jdbc:postgresql://127.0.0.1:${port}/${DATABASE}`;
    const stop = () => server.stop().then(removeFolder);
    return { ...server, url, jdbcUrl, port, user: USER, password: PASSWORD, database: DATABASE, stop };
  } catch (error) {
    removeFolder();
    throw error;
  }
}
