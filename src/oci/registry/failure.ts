import { BakeError, MachineError, messageOf, type ErrorDetails } from '../../errors.ts';
import { readLimited } from '../documents.ts';
import type { Response } from './transport.ts';

/** A failure that may pass. */
export class TransientError extends MachineError {
  constructor(
    message: string,
    details: ErrorDetails = {},
    /** How long the registry asked to be left alone. */
    readonly waitSeconds?: number,
  ) {
    super(message, details);
  }
}

/** The registry does not let this user do that. */
export class DeniedError extends MachineError {}

const TRANSIENT_STATUSES = [408, 429, 500, 502, 503, 504];

/** The registry's own words, without anything that a terminal would obey. */
async function explanationIn({ body }: Response): Promise<string> {
  try {
    const { errors } = JSON.parse((await readLimited(body, 'an error')).toString()) as {
      errors: { message: string }[];
    };
    return `: ${errors.map(({ message }) => message).join('; ')}`.replace(/\p{Cc}/gu, ' ').slice(0, 300);
  } catch {
    return '';
  }
}

function retryAfter({ headers }: Response): number | undefined {
  const text = headers['retry-after'] ?? '';
  const seconds = /^\d+$/.test(text) ? Number(text) : (Date.parse(text) - Date.now()) / 1000;
  return seconds > 0 ? seconds : undefined;
}

/** The error for an answer that was not the one wanted. `action` is such as `push team/app`. */
export async function refusal(response: Response, registry: string, action: string): Promise<MachineError> {
  const { status } = response;
  const message = `cannot ${action}: ${registry} answered ${status}${await explanationIn(response)}`;
  if (status === 401 || status === 403) {
    const hint = `Check the user name and password, and their rights: \`docker login ${registry}\` stores them.`;
    return new DeniedError(message, { hint });
  }
  if (!TRANSIENT_STATUSES.includes(status)) return new MachineError(message);
  return new TransientError(message, { hint: 'Try again later.' }, retryAfter(response));
}

/** The error for a connection that failed. Any other error is given back as it is. */
export function brokenConnection(cause: unknown, registry: string): unknown {
  const { code, name, path } = cause as NodeJS.ErrnoException;
  if (cause instanceof BakeError || typeof code !== 'string' || path || code === 'ABORT_ERR') return cause;
  if (name === 'TypeError') return cause;
  const message = `the connection to ${registry} failed: ${messageOf(cause).trim() || code}`;
  if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(code)) {
    const hint = `Put its CA certificate in ~/.docker/certs.d/${registry}/ca.crt, or name it in SSL_CERT_FILE.`;
    return new MachineError(message, { hint, cause });
  }
  const hint = /EPROTO|ERR_SSL/.test(code)
    ? 'A registry must use TLS, unless it is on loopback.'
    : "Check the registry's name, the network and HTTPS_PROXY.";
  return new (code === 'ENOTFOUND' ? MachineError : TransientError)(message, { hint, cause });
}
