import type { Agent } from 'node:http';
import type { OnReadOpts, Socket } from 'node:net';
import { CHUNK_SIZE } from '../blocks.ts';

/**
 * Makes an agent's connections read a megabyte at a time into one buffer, where Node would allocate 64 KiB for each
 * read. That takes a quarter off a fast download. The HTTP parser copies what it keeps, so the buffer can be reused.
 */
export function withLargeReads(agent: Agent): Agent {
  const connect = (agent as Agent & { createConnection(options: object): Socket }).createConnection.bind(agent);
  const createConnection = (options: object): Socket => {
    const buffer = Buffer.allocUnsafe(CHUNK_SIZE);
    const onread: OnReadOpts = {
      buffer,
      callback(size) {
        socket.emit('data', buffer.subarray(0, size));
        return true;
      },
    };
    const socket = connect({ ...options, onread });
    return socket;
  };
  return Object.assign(agent, { createConnection });
}
