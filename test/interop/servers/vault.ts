import { tempFolder } from '../../support/files.js';
import { freePort, serverBinary, startServer } from './process.js';

/** A development Vault, with a version 2 key-value engine at `secret/`. */
export async function startVault() {
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}`;
  const token = 'test-root-token';
  const server = await startServer({
    command: serverBinary('services', 'vault'),
    args: ['server', '-dev', '-dev-no-store-token', `-dev-listen-address=${address}`, `-dev-root-token-id=${token}`],
    env: { HOME: tempFolder(), CHECKPOINT_DISABLE: '1', OPTOUT_LICENSE_REPORTING: 'true' },
    isReady: async () => (await fetch(`${url}/v1/secret/config`, { headers: { 'X-Vault-Token': token } })).ok,
  });
  return { ...server, url, token, env: { VAULT_ADDR: url, VAULT_TOKEN: token } };
}
