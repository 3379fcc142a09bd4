// Loopback servers that stand between bake and a real registry.
import { X509Certificate, sign } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request, type IncomingMessage, type ServerResponse } from 'node:http';
import { connect, type AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { afterAll } from 'vitest';
import { folderWith } from '../../support/bake.ts';
import { PASSWORD, USER, makeCertificate } from '../../support/registry.ts';

type Handler = (incoming: IncomingMessage, outgoing: ServerResponse) => unknown;

const closers: (() => void)[] = [];
afterAll(() => closers.splice(0).forEach((close) => close()));

export async function listen(handler: Handler) {
  const seen: IncomingMessage[] = [];
  const server = createServer((incoming, outgoing) => {
    seen.push(incoming);
    handler(incoming, outgoing);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  closers.push(() => server.close().closeAllConnections());
  return { server, seen, host: `127.0.0.1:${(server.address() as AddressInfo).port}` };
}

/** Passes requests on to a plain registry, unless `fault` deals with one and returns true. */
export function faultyProxy(port: number, fault: (...args: Parameters<Handler>) => unknown = () => false) {
  return listen((incoming, outgoing) => fault(incoming, outgoing) || forward(port, incoming, outgoing));
}

/** `relay` may tamper with the answer's body. */
export function forward(
  port: number,
  incoming: IncomingMessage,
  outgoing: ServerResponse,
  relay = (answer: IncomingMessage): unknown => answer.pipe(outgoing),
) {
  const { method, url: path, headers } = incoming;
  const onward = request({ host: '127.0.0.1', port, method, path, headers, agent: false }, (answer) => {
    outgoing.writeHead(answer.statusCode!, answer.headers);
    relay(answer.on('error', () => outgoing.destroy()));
  });
  outgoing.on('close', () => onward.destroy());
  return incoming.pipe(onward.on('error', () => outgoing.destroy()));
}

/** An HTTP proxy that tunnels every CONNECT to one loopback port. */
export async function tunnel(port: number) {
  const { server, host } = await listen((_, outgoing) => outgoing.writeHead(405).end());
  const asked: IncomingMessage[] = [];
  server.on('connect', (incoming, client) => {
    asked.push(incoming);
    const target = connect(port, '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
    client
      .on('error', () => target.destroy())
      .pipe(target.on('error', () => client.destroy()))
      .pipe(client);
  });
  return { host, asked };
}

export const IDENTITY_TOKEN = 'long-lived';

/** Issues the tokens that docker-registry verifies. Anyone may pull from `public/`. */
export async function tokenServer() {
  const { certificate, key } = await makeCertificate(folderWith());
  const encode = (data: object) => Buffer.from(JSON.stringify(data)).toString('base64url');
  const x5c = [new X509Certificate(readFileSync(certificate)).raw.toString('base64')];
  const control = { expired: 0 };
  const { host, seen } = await listen(async (incoming, outgoing) => {
    const query = new URLSearchParams(incoming.method === 'POST' ? await text(incoming) : incoming.url!.split('?')[1]);
    const { authorization } = incoming.headers;
    const known =
      authorization === `Basic ${Buffer.from(`${USER}:${PASSWORD}`).toString('base64')}` ||
      query.get('refresh_token') === IDENTITY_TOKEN;
    if (authorization && !known) return outgoing.writeHead(401).end();
    const access = query
      .getAll('scope')
      .flatMap((it) => it.split(' '))
      .map((scope) => {
        const [type, name, actions] = scope.split(':');
        return { type, name, actions: known ? actions.split(',') : name.startsWith('public/') ? ['pull'] : [] };
      });
    const exp = Math.floor(Date.now() / 1000) + (control.expired-- > 0 ? -600 : 600);
    const claims = { iss: 'test', aud: query.get('service'), exp, access };
    const signed = `${encode({ alg: 'ES256', typ: 'JWT', x5c })}.${encode(claims)}`;
    const signature = sign('sha256', Buffer.from(signed), { key: readFileSync(key), dsaEncoding: 'ieee-p1363' });
    const field = incoming.method === 'POST' ? 'access_token' : 'token';
    outgoing.end(JSON.stringify({ [field]: `${signed}.${signature.toString('base64url')}` }));
  });
  const token = { realm: `http://${host}/token`, service: 'registry', issuer: 'test', rootcertbundle: certificate };
  return { seen, control, config: { auth: { token } } };
}
