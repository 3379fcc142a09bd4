import { MachineError, hasCode } from '../../errors.ts';
import { version } from '../../package.ts';
import { DOCKER_HUB } from '../reference.ts';
import { answerChallenge, parseChallenge, type Challenge } from './auth.ts';
import { findCredentials } from './credentials.ts';
import { refusal } from './failure.ts';
import { Backoff } from './retry.ts';
import { Transport, isLoopback, type Request, type Response } from './transport.ts';

export interface ConnectionOptions {
  readonly signal?: AbortSignal | undefined;
  /** For logins, proxies and certificates. Default: the process's. */
  readonly env?: NodeJS.ProcessEnv | undefined;
}

const REDIRECTS = [301, 302, 303, 307, 308];
const MAX_REDIRECTS = 8;

/** Reads an answer's body away, so that its connection can be used again. */
export function dismiss(response: Response): void {
  response.body.on('error', () => undefined).resume();
}

/** Authenticated requests to one registry. */
export class Connection {
  private readonly transport: Transport;
  private base: URL;
  private authorization: Promise<string | undefined> | undefined;

  constructor(
    readonly registry: string,
    private readonly scopes: readonly string[],
    private readonly options: ConnectionOptions,
  ) {
    this.transport = new Transport(options.env ?? process.env, options.signal);
    this.base = new URL(`https://${registry === DOCKER_HUB ? 'registry-1.docker.io' : registry}/v2/`);
  }

  /** Finds out whether the registry speaks TLS, and logs in if it asks for that. */
  open(): Promise<void> {
    return this.backoff().run(async () => {
      const response = (await this.pingPlainly()) ?? (await this.follow({ method: 'GET', url: this.base }));
      const challenge = this.challengeIn(response);
      if (response.status >= 429) throw await refusal(response, this.registry, 'connect');
      dismiss(response);
      if (challenge) await this.logIn(challenge);
    });
  }

  close(): Promise<void> {
    return this.transport.close();
  }

  url(path: string): URL {
    return new URL(`./${path}`, this.base);
  }

  backoff(): Backoff {
    return new Backoff(this.registry, this.options.signal);
  }

  /** One attempt, which logs in again if a token has run out. Any status but those `wanted` is an error. */
  async request(request: Request, action: string, wanted: readonly number[]): Promise<Response> {
    const used = this.authorization;
    let response = await this.follow(request, await used);
    const challenge = this.challengeIn(response);
    if (challenge && !(used && challenge.scheme === 'basic')) {
      dismiss(response);
      // Of several streams that are refused together, only the first logs in.
      const renewed = this.authorization === used || !this.authorization ? this.logIn(challenge) : this.authorization;
      response = await this.follow(request, await renewed);
    }
    if (!wanted.includes(response.status)) throw await refusal(response, this.registry, action);
    return response;
  }

  /** Plain HTTP is tried on loopback alone. A TLS server answers it with 400, or hangs up. */
  private async pingPlainly(): Promise<Response | undefined> {
    if (!isLoopback(this.base)) return undefined;
    const url = new URL(`http://${this.registry}/v2/`);
    const response = await this.transport.send({ method: 'GET', url }).catch((error: unknown) => {
      if (hasCode(error, 'ETIMEDOUT', 'ABORT_ERR')) throw error;
      return undefined;
    });
    const speaksPlainly = response && response.status !== 400 && !REDIRECTS.includes(response.status);
    this.base = speaksPlainly ? url : new URL(`https://${this.registry}/v2/`);
    if (response && !speaksPlainly) dismiss(response);
    return speaksPlainly ? response : undefined;
  }

  /** Only the registry itself may ask for a login, and not a host that it redirected to. */
  private challengeIn({ status, url, headers }: Response): Challenge | undefined {
    return status === 401 && url.origin === this.base.origin ? parseChallenge(headers['www-authenticate']) : undefined;
  }

  private logIn(challenge: Challenge): Promise<string | undefined> {
    const { registry, scopes, options } = this;
    this.authorization = findCredentials(registry, options.env ?? process.env)
      .then((credentials) => answerChallenge(challenge, { registry, scopes, credentials }, (it) => this.follow(it)))
      .catch((error: unknown) => {
        this.authorization = undefined;
        throw error;
      });
    return this.authorization;
  }

  /** Follows redirects. Credentials go to the origin that they are meant for, and to no other. */
  private async follow(first: Request, authorization?: string): Promise<Response> {
    const { authorization: own, ...rest } = first.headers ?? {};
    const headers = { ...rest, 'user-agent': `bake/${version}` };
    const [secret, owner] = own ? [own, first.url.origin] : [authorization, this.base.origin];
    let { url } = first;
    for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
      if (url.protocol !== 'https:' && !(url.protocol === 'http:' && isLoopback(url) && isLoopback(this.base))) {
        throw new MachineError(`${this.registry} sent bake to ${url.protocol}//${url.host}, which does not use TLS`, {
          hint: 'A registry behind a proxy that ends TLS needs the header X-Forwarded-Proto.',
        });
      }
      const login = secret && url.origin === owner ? { authorization: secret } : undefined;
      const response = await this.transport.send({ ...first, url, headers: { ...headers, ...login } });
      // The only POST with a body is a login.
      if (!REDIRECTS.includes(response.status) || (first.method === 'POST' && first.body)) return response;
      dismiss(response);
      url = this.locationIn(response);
    }
    throw new MachineError(`${this.registry} redirected more than ${MAX_REDIRECTS} times`);
  }

  locationIn({ headers: { location }, url }: Response): URL {
    if (location && URL.canParse(location, url.href)) return new URL(location, url);
    throw new MachineError(`${this.registry} gave no usable Location`);
  }
}
