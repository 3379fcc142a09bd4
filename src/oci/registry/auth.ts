import { MachineError } from '../../errors.ts';
import { readLimited } from '../documents.ts';
import type { Credentials } from './credentials.ts';
import { refusal } from './failure.ts';
import type { Request, Response } from './transport.ts';

export interface Challenge {
  readonly scheme: 'basic' | 'bearer';
  readonly parameters: ReadonlyMap<string, string>;
}

/** Reads WWW-Authenticate. Of several challenges, it prefers a token's. */
export function parseChallenge(header: string | string[] | undefined): Challenge | undefined {
  const schemes = new Map<string, Map<string, string>>();
  let parameters: Map<string, string> | undefined;
  const pieces = String(header ?? '').matchAll(/([\w-]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?/g);
  for (const [, name = '', quoted, bare] of pieces) {
    const value = quoted?.replace(/\\(.)/g, '$1') ?? bare;
    if (value === undefined) schemes.set(name.toLowerCase(), (parameters = new Map<string, string>()));
    else parameters?.set(name.toLowerCase(), value);
  }
  const scheme = (['bearer', 'basic'] as const).find((known) => schemes.has(known));
  return scheme && { scheme, parameters: schemes.get(scheme)! };
}

function basic(credentials: Credentials | undefined): string | undefined {
  if (credentials?.kind !== 'password') return undefined;
  return `Basic ${Buffer.from(`${credentials.username}:${credentials.password}`).toString('base64')}`;
}

function tokenRequest(url: URL, service: string | undefined, scopes: readonly string[], login?: Credentials): Request {
  if (login?.kind === 'identity-token') {
    const fields = { grant_type: 'refresh_token', refresh_token: login.token, client_id: 'bake' };
    const form = Buffer.from(
      new URLSearchParams({ ...fields, service: service ?? '', scope: scopes.join(' ') }).toString(),
    );
    const headers = { 'content-type': 'application/x-www-form-urlencoded' };
    return { method: 'POST', url, headers, body: { size: form.length, open: () => [form] } };
  }
  if (service) url.searchParams.set('service', service);
  for (const scope of scopes) url.searchParams.append('scope', scope);
  const authorization = basic(login);
  return { method: 'GET', url, headers: authorization ? { authorization } : {} };
}

function tokenIn(body: Buffer): unknown {
  try {
    const answer = JSON.parse(body.toString()) as Record<string, unknown>;
    return answer.token || answer.access_token;
  } catch {
    return undefined;
  }
}

/** The Authorization header that meets a challenge, if there can be one. */
export async function answerChallenge(
  { scheme, parameters }: Challenge,
  { registry, scopes, credentials }: { registry: string; scopes: readonly string[]; credentials?: Credentials },
  send: (request: Request) => Promise<Response>,
): Promise<string | undefined> {
  if (scheme === 'basic') return basic(credentials);
  if (credentials?.kind === 'registry-token') return `Bearer ${credentials.token}`;
  const realm = parameters.get('realm') ?? '';
  if (!URL.canParse(realm)) throw new MachineError(`${registry} asks for a token, but does not say from where`);
  const response = await send(tokenRequest(new URL(realm), parameters.get('service'), scopes, credentials));
  if (response.status !== 200) throw await refusal(response, registry, 'log in');
  const token = tokenIn(await readLimited(response.body, 'a token'));
  if (typeof token !== 'string' || !/^[!-~]+$/.test(token)) throw new MachineError(`${registry} gave no usable token`);
  return `Bearer ${token}`;
}
