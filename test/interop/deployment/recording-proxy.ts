import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { buffer } from 'node:stream/consumers';

/**
 * One loopback endpoint for every service, which notes each call. `targets` gives a URL for a service's signing name,
 * or as `default`. A caller is known by its access key.
 */
export async function startRecordingProxy(targets) {
  const calls = [];
  const server = createServer(async (incoming, outgoing) => {
    const body = await buffer(incoming).catch(() => undefined);
    if (!body) return;
    const { method, url, headers } = incoming;
    const [, caller, service] = /Credential=([^/]+)\/[^/]+\/[^/]+\/([^/]+)/.exec(headers.authorization ?? '') ?? [];
    const isData = service === 's3' && method === 'PUT';
    calls.push({ caller, service, method, url, headers, bytes: body.length, body: isData ? '' : body.toString() });
    // The body is already here, so there is nothing to wait for.
    const { expect, 'transfer-encoding': chunked, ...forwarded } = headers;
    const options = { method, path: url, headers: { ...forwarded, 'content-length': body.length }, agent: false };
    request(targets[service] ?? targets.default, options, (reply) => {
      outgoing.writeHead(reply.statusCode, reply.headers);
      reply.pipe(outgoing);
    })
      .on('error', () => outgoing.destroy())
      .end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    calls,
    async stop() {
      server.closeAllConnections();
      await once(server.close(), 'close');
    },
  };
}
