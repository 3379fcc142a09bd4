import { once } from 'node:events';
import { createServer, type AddressInfo, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';

/** A port on loopback that hands each connection to `handle`, until the test ends. */
export async function listen(handle: (connection: Socket) => void) {
  const connections: Socket[] = [];
  const server = createServer({ allowHalfOpen: true }, (connection) => {
    connections.push(connection.on('error', () => undefined));
    handle(connection);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const connection of connections) connection.destroy();
  });
  return (server.address() as AddressInfo).port;
}

/** Joins a connection to a program's input and output. */
export function joinTo(connection: Socket, program: { stdin: NodeJS.WritableStream; stdout: NodeJS.ReadableStream }) {
  connection.pipe(program.stdin).on('error', () => undefined);
  program.stdout.pipe(connection);
}
