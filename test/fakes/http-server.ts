import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';

export interface Reply {
  status?: number;
  headers?: Record<string, string | number>;
  body?: string | Buffer;
}

/** Serves on loopback. Where `answer` gives `'drop'`, the connection is cut without a reply. */
export async function startHttpServer(answer: (request) => Promise<Reply | 'drop'> | Reply | 'drop') {
  const server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    const url = new URL(request.url, 'http://127.0.0.1');
    const reply = body ? await answer({ method: request.method, url, headers: request.headers, body }) : 'drop';
    if (reply === 'drop') request.socket.destroy();
    else response.writeHead(reply.status ?? 200, reply.headers).end(reply.body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    async stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}

/** An error as AWS's JSON services send it. */
export const jsonError = (status, name, message = name): Reply => ({
  status,
  headers: { 'content-type': 'application/x-amz-json-1.1' },
  body: JSON.stringify({ __type: name, message }),
});
