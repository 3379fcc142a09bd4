import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls';
import { dockerConfigFolder } from '../docker-config.ts';

export const SYSTEM_BUNDLES: readonly string[] = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/cert.pem',
];

/** The machine's authorities, and the certificates that Docker and Podman keep for this one host. */
export function trustFor(host: string, env: NodeJS.ProcessEnv): SecureContext {
  const files = [dockerConfigFolder(env), join(homedir(), '.config', 'containers'), '/etc/docker', '/etc/containers']
    .map((folder) => join(folder, 'certs.d', host))
    .filter((folder) => existsSync(folder))
    .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)));
  const system = SYSTEM_BUNDLES.find((file) => existsSync(file));
  const authorities = [system, env.SSL_CERT_FILE, env.NODE_EXTRA_CA_CERTS, ...files.filter((it) => it.endsWith('.crt'))]
    .filter((file) => file !== undefined && existsSync(file))
    .map((file) => readFileSync(file!, 'utf8'));
  const cert = files.find((file) => file.endsWith('.cert') && files.includes(file.replace(/cert$/, 'key')));
  return createSecureContext({
    ca: [...(system ? [] : rootCertificates), ...authorities],
    ...(cert && { cert: readFileSync(cert), key: readFileSync(cert.replace(/cert$/, 'key')) }),
  });
}
