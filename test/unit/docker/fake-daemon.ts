import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import type { Duplex } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { folderWith } from '../../support/bake.ts';

/** By path, with no query. Anything else is a 404. */
export type Routes = Record<string, (body: Buffer) => unknown>;

/** A daemon that gives canned answers, for what Debian's Docker and Podman cannot be made to say. */
export async function fakeDaemon(routes: Routes, socket = join(folderWith(), 'socket')) {
  const server = createServer(async (request, response) => {
    const route = { '/_ping': () => 'OK', ...routes }[request.url!.split('?')[0]!];
    const body = await buffer(request);
    const answer = route ? route(body) : { message: 'not found' };
    response.writeHead(route ? 200 : 404).end(typeof answer === 'string' ? answer : JSON.stringify(answer));
  });
  server.on('upgrade', (_request, connection: Duplex) => {
    connection.resume().end('HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n');
  });
  mkdirSync(dirname(socket), { recursive: true });
  await once(server.listen(socket), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { DOCKER_HOST: `unix://${socket}` };
}
