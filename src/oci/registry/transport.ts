import type { Agent, IncomingHttpHeaders } from 'node:http';
import { Readable } from 'node:stream';
import type { Dispatcher } from 'undici';
import { MachineError } from '../../errors.ts';
import { withLargeReads } from './large-reads.ts';

export interface Request {
  readonly method: 'GET' | 'HEAD' | 'POST' | 'PUT';
  readonly url: URL;
  readonly headers?: Readonly<Record<string, string>>;
  /** A function, so that the request can be sent again. */
  readonly body?: { readonly size: number; readonly open: () => AsyncIterable<Uint8Array> | Iterable<Uint8Array> };
}

/** Its body must be read to the end, or destroyed. */
export interface Response {
  readonly url: URL;
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: Readable;
}

const SILENCE_SECONDS = 30;
/** A registry may hash or copy a whole upload before it answers. */
const UPLOAD_PATIENCE = 4;

export function isLoopback({ hostname }: URL): boolean {
  return hostname === 'localhost' || hostname === '[::1]' || /^127(\.\d+){3}$/.test(hostname);
}

function remember<T>(made: Map<string, T>, key: string, make: () => T): T {
  if (!made.has(key)) made.set(key, make());
  return made.get(key)!;
}

/** Sends single requests on connections that it keeps. undici is slow to load, so it serves only for proxies. */
export class Transport {
  private readonly agents = new Map<string, Promise<Agent>>();
  private readonly proxies = new Map<string, Promise<Dispatcher>>();

  constructor(
    private readonly env: NodeJS.ProcessEnv,
    private readonly signal: AbortSignal | undefined,
  ) {}

  send(request: Request): Promise<Response> {
    const length = request.method === 'PUT' || request.method === 'POST' ? String(request.body?.size ?? 0) : undefined;
    const sized = { ...request, headers: { ...request.headers, ...(length && { 'content-length': length }) } };
    const seconds = Number(this.env.BAKE_REGISTRY_TIMEOUT) || SILENCE_SECONDS;
    const timeout = 1000 * seconds * (request.method === 'PUT' ? UPLOAD_PATIENCE : 1);
    const proxy = !isLoopback(request.url) && (this.env.https_proxy || this.env.HTTPS_PROXY);
    return proxy ? this.throughProxy(sized, proxy, timeout) : this.directly(sized, timeout);
  }

  async close(): Promise<void> {
    await Promise.allSettled(
      [...this.agents.values(), ...this.proxies.values()].map(async (it) => (await it).destroy()),
    );
  }

  private async directly({ method, url, headers, body }: Request, timeout: number): Promise<Response> {
    const secure = url.protocol === 'https:';
    const http = await (secure ? import('node:https') : import('node:http'));
    const agent = await remember(this.agents, url.origin, async () => {
      const secureContext = secure ? (await import('./trust.ts')).trustFor(url.host, this.env) : undefined;
      return withLargeReads(new http.Agent({ keepAlive: true, secureContext }));
    });
    return new Promise((resolve, reject) => {
      let answer: Readable | undefined;
      const outgoing = http.request(url, { method, headers, agent, timeout, signal: this.signal }, (incoming) => {
        // A refusal can come while the body is still being sent.
        answer = incoming.on('end', () => outgoing.writableEnded || outgoing.destroy());
        resolve({ url, status: incoming.statusCode!, headers: incoming.headers, body: incoming });
      });
      outgoing.on('error', reject).on('timeout', () => {
        (answer ?? outgoing).destroy(Object.assign(new Error(`silent for ${timeout / 1000} s`), { code: 'ETIMEDOUT' }));
      });
      if (!body) return void outgoing.end();
      const source = Readable.from(body.open(), { objectMode: false });
      source.on('error', (error) => outgoing.destroy(error)).pipe(outgoing);
      outgoing.on('close', () => source.destroy());
    });
  }

  private async throughProxy(request: Request, proxy: string, timeout: number): Promise<Response> {
    const { method, url, headers, body } = request;
    const dispatcher = await remember(this.proxies, url.origin, async () => {
      const [{ EnvHttpProxyAgent }, { trustFor }] = await Promise.all([import('undici'), import('./trust.ts')]);
      const tls = { secureContext: trustFor(url.host, this.env) };
      const httpsProxy = proxy.includes('://') ? proxy : `http://${proxy}`;
      // Its value is not shown, since it may hold a password.
      if (!URL.canParse(httpsProxy))
        throw new MachineError('HTTPS_PROXY is not a URL', { hint: 'Write http://HOST:PORT.' });
      const noProxy = this.env.no_proxy ?? this.env.NO_PROXY ?? '';
      return new EnvHttpProxyAgent({
        httpProxy: '',
        httpsProxy,
        noProxy,
        connect: tls,
        requestTls: tls,
        proxyTls: tls,
      });
    });
    const answer = await dispatcher.request({
      origin: url.origin,
      path: url.pathname + url.search,
      method,
      headers,
      body: body && Readable.from(body.open(), { objectMode: false }),
      headersTimeout: timeout,
      bodyTimeout: timeout,
      signal: this.signal,
    });
    // undici makes an error of destroying a body that was not read.
    answer.body.on('error', () => undefined);
    return { url, status: answer.statusCode, headers: answer.headers, body: answer.body };
  }
}
