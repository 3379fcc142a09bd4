import { UsageError } from '../errors.ts';
import { isDigest, type Digest } from './digest.ts';

export const DOCKER_HUB = 'docker.io';

/** Where an image lives in a registry, with Docker's defaults filled in. It has a tag, a digest or both. */
export interface Reference {
  /** A host, with an optional port. */
  readonly registry: string;
  readonly repository: string;
  readonly tag: string | undefined;
  readonly digest: Digest | undefined;
}

const MAX_NAME = 255;
const MAX_REFERENCE = 512;
const HOST_LABEL = /^[a-z0-9](?:[a-z0-9-]*[a-z0-9])?$/i;
const PATH_PART = /^[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*$/;

export function isTag(text: string): boolean {
  return /^\w[\w.-]{0,127}$/.test(text);
}

function isRegistry(text: string): boolean {
  const host = /^(\[[0-9a-f:]+\]|[^:]+)(?::\d{1,5})?$/i.exec(text)?.[1];
  if (host === undefined || !URL.canParse(`https://${text}`)) return false;
  return /^\[.*\]$/.test(host) || host.split('.').every((label) => HOST_LABEL.test(label));
}

/** Reads `[REGISTRY/]REPOSITORY[:TAG][@DIGEST]` as Docker does. */
export function parseReference(text: string): Reference {
  const refuse = (why: string): never => {
    throw new UsageError(`${JSON.stringify(text.slice(0, MAX_REFERENCE))} is not an image reference: ${why}`, {
      hint: 'Write [REGISTRY/]REPOSITORY[:TAG][@DIGEST], such as registry.example.com/team/app:1.0.',
    });
  };
  if (text.length > MAX_REFERENCE) refuse(`it is longer than ${MAX_REFERENCE} characters`);
  const [, name = '', tag, digest] = /^([^@]*?)(?::([^:/@]*))?(?:@(.*))?$/s.exec(text) ?? [];
  if (digest !== undefined && !isDigest(digest)) refuse('a digest is sha256: and 64 lower-case hex digits');
  if (tag !== undefined && !isTag(tag)) refuse('a tag is up to 128 letters, digits, "_", "." and "-"');

  const parts = name.split('/');
  const host = parts.length > 1 && /[.:A-Z]|^localhost$/.test(parts[0]!) ? parts.shift()! : DOCKER_HUB;
  if (!isRegistry(host)) refuse(`${JSON.stringify(host)} is not a host name with an optional port`);
  if (!parts.every((part) => PATH_PART.test(part))) {
    refuse('a repository is lower-case letters and digits, joined by "/", ".", "_" or "-"');
  }
  const registry = host === 'index.docker.io' ? DOCKER_HUB : host;
  const repository = (registry === DOCKER_HUB && parts.length === 1 ? ['library', ...parts] : parts).join('/');
  if (`${registry}/${repository}`.length > MAX_NAME) refuse(`its name is longer than ${MAX_NAME} characters`);
  return { registry, repository, tag: tag ?? (digest ? undefined : 'latest'), digest: digest as Digest | undefined };
}

/** The full form, such as `docker.io/library/debian:12`. */
export function formatReference({ registry, repository, tag, digest }: Reference): string {
  return `${registry}/${repository}${tag ? `:${tag}` : ''}${digest ? `@${digest}` : ''}`;
}

/** The form that `docker images` shows, such as `debian:12`. */
export function shortReference(reference: Reference): string {
  return formatReference(reference).replace(/^docker\.io\/(?:library\/(?=[^/]+$)|(?!localhost\/)(?=[^./]+\/))/, '');
}
