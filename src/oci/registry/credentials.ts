// Logins, from where Docker, Podman and their credential helpers keep them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { MachineError, hasCode, messageOf } from '../../errors.ts';
import { dockerConfigFolder } from '../docker-config.ts';
import { DOCKER_HUB } from '../reference.ts';

export type Credentials =
  | { readonly kind: 'password'; readonly username: string; readonly password: string }
  /** An identity token is exchanged for access; a registry token is the access itself. */
  | { readonly kind: 'identity-token' | 'registry-token'; readonly token: string };

const HUB_KEY = 'https://index.docker.io/v1/';
const HELPER_TIMEOUT_MS = 120_000;

const text = z.nullish(z.string());
const login = z.object({ auth: text, username: text, password: text, identitytoken: text, registrytoken: text });
const configSchema = z.object({
  auths: z.nullish(z.record(z.string(), login)),
  credHelpers: z.nullish(z.record(z.string(), z.string())),
  credsStore: text,
});

/** A parser's message may quote the text, which holds passwords, so none is passed on. */
function parseQuietly<T>(schema: z.ZodMiniType<T>, json: string, what: string): T {
  try {
    return schema.parse(JSON.parse(json));
  } catch {
    throw new MachineError(`${what} is not JSON of the form that Docker uses`, { hint: 'Fix it, or log in again.' });
  }
}

function* configs(env: NodeJS.ProcessEnv): Generator<z.output<typeof configSchema>> {
  if (env.DOCKER_AUTH_CONFIG) yield parseQuietly(configSchema, env.DOCKER_AUTH_CONFIG, 'DOCKER_AUTH_CONFIG');
  const podman = env.XDG_RUNTIME_DIR && join(env.XDG_RUNTIME_DIR, 'containers', 'auth.json');
  for (const file of [env.REGISTRY_AUTH_FILE, join(dockerConfigFolder(env), 'config.json'), podman]) {
    let json = '';
    try {
      if (file) json = readFileSync(file, 'utf8');
    } catch (cause) {
      if (!hasCode(cause, 'ENOENT')) throw new MachineError(`cannot read ${file}: ${messageOf(cause)}`, { cause });
    }
    if (json.trim()) yield parseQuietly(configSchema, json, file!);
  }
}

/** Old keys are URLs. A key with a path and no scheme is Podman's, for one namespace, and matches no host. */
function valueFor<T>(byServer: Record<string, T> | null | undefined, registry: string): T | undefined {
  const hostOf = (key: string): string =>
    key.replace(/^https?:\/\/([^/]+).*$/, '$1').replace(/^(index|registry-1)\.docker\.io$/, DOCKER_HUB);
  const entries = Object.entries(byServer ?? {});
  return (entries.find(([key]) => key === registry) ?? entries.find(([key]) => hostOf(key) === registry))?.[1];
}

async function askHelper(name: string, registry: string, env: NodeJS.ProcessEnv): Promise<Credentials | undefined> {
  const program = `docker-credential-${name}`;
  const hint = "Install or unlock it, or take it out of Docker's config.json.";
  if (!/^[\w.-]+$/.test(name)) throw new MachineError(`${JSON.stringify(program)} is not a program's name`, { hint });
  const { execa } = await import('execa');
  const input = registry === DOCKER_HUB ? HUB_KEY : registry;
  const result = await execa(program, ['get'], { input, env, reject: false, timeout: HELPER_TIMEOUT_MS });
  if (result.failed) {
    if (/credentials not found/i.test(result.stdout + result.stderr)) return undefined;
    const why =
      result.code === 'ENOENT' ? 'is not installed' : `failed for ${registry}: ${result.stderr.slice(0, 300)}`;
    throw new MachineError(`the credential helper ${program} ${why}`, { hint });
  }
  const answer = z.object({ Username: z.string(), Secret: z.string() });
  const { Username: username, Secret: secret } = parseQuietly(answer, result.stdout, `the answer of ${program}`);
  if (!secret) return undefined;
  if (username === '<token>') return { kind: 'identity-token', token: secret };
  return { kind: 'password', username, password: secret };
}

function fromLogin(entry: z.output<typeof login> = {}): Credentials | undefined {
  if (entry.registrytoken) return { kind: 'registry-token', token: entry.registrytoken };
  if (entry.identitytoken) return { kind: 'identity-token', token: entry.identitytoken };
  const [, username = entry.username, password = entry.password] =
    /^([^:]*):(.*)$/s.exec(Buffer.from(entry.auth ?? '', 'base64').toString()) ?? [];
  return username && password ? { kind: 'password', username, password } : undefined;
}

export async function findCredentials(registry: string, env: NodeJS.ProcessEnv): Promise<Credentials | undefined> {
  for (const config of configs(env)) {
    const helper = valueFor(config.credHelpers, registry) ?? config.credsStore;
    const found = (helper && (await askHelper(helper, registry, env))) || fromLogin(valueFor(config.auths, registry));
    if (found) return found;
  }
  return undefined;
}
