// Debian's docker-registry, on a free loopback port.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';

export const USER = 'ci';
export const PASSWORD = 'pä:ss "word"';
/** A name in the certificate that resolves nowhere, so that only a test's proxy can reach it. */
export const PROXIED_NAME = 'registry.test';

export interface RegistryOptions {
  readonly tls?: boolean;
  readonly htpasswd?: boolean;
  /** Another registry's storage, to serve the same images. */
  readonly storage?: string;
  /** More of the registry's configuration. */
  readonly config?: object;
  /** Starts the process, for a registry in another network namespace. */
  readonly launch?: (args: string[]) => ReturnType<typeof execa>;
}

export type Registry = Awaited<ReturnType<typeof startRegistry>>;

/** A self-signed certificate, as `ca.crt` and `server.pem` in the folder. */
export async function makeCertificate(folder: string) {
  const [certificate, key] = [join(folder, 'ca.crt'), join(folder, 'server.pem')];
  await execa('openssl', [
    ...['req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes', '-subj', '/CN=test'],
    ...['-addext', `subjectAltName=IP:127.0.0.1,DNS:${PROXIED_NAME}`, '-out', certificate, '-keyout', key],
  ]);
  return { certificate, key };
}

/** Docker's config.json, as `docker login` leaves it. */
export function loginTo(host: string, password = PASSWORD) {
  return JSON.stringify({ auths: { [host]: { auth: Buffer.from(`${USER}:${password}`).toString('base64') } } });
}

/** Call `stop` in afterAll. `env` lets bake trust it and log in. */
export async function startRegistry(options: RegistryOptions = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'bake-registry-'));
  const { storage = join(folder, 'storage'), launch = ([program, ...args]) => execa(program, args) } = options;
  const tls = options.tls ? await makeCertificate(folder) : undefined;
  const htpasswd = { realm: 'test', path: join(folder, 'htpasswd') };
  if (options.htpasswd) await execa('htpasswd', ['-Bbc', '-C', '4', htpasswd.path, USER, PASSWORD]);
  const config = {
    version: 0.1,
    storage: { filesystem: { rootdirectory: storage } },
    http: { addr: '127.0.0.1:0', secret: 'test', tls },
    auth: options.htpasswd ? { htpasswd } : undefined,
    ...options.config,
  };
  writeFileSync(join(folder, 'config.yml'), JSON.stringify(config));
  const server = launch(['docker-registry', 'serve', join(folder, 'config.yml')]);
  const ended = server.catch(() => undefined);
  let log = '';
  const host = await new Promise<string>((resolve, reject) => {
    server.stderr!.on('data', (text) => {
      const address = /listening on (127\.0\.0\.1:\d+)/.exec((log += text))?.[1];
      if (address) resolve(address);
    });
    void ended.then(() => reject(new Error(`docker-registry ended:\n${log}`)));
  });

  const docker = join(folder, 'docker');
  const certificates = join(docker, 'certs.d', host);
  mkdirSync(certificates, { recursive: true });
  if (tls) writeFileSync(join(certificates, 'ca.crt'), readFileSync(tls.certificate));
  writeFileSync(join(docker, 'config.json'), loginTo(host));
  return {
    host,
    port: Number(host.split(':')[1]),
    storage,
    certificate: tls?.certificate,
    env: { DOCKER_CONFIG: docker },
    /** skopeo's options for it. `side` is `src-` or `dest-` in a copy. */
    skopeoFlags: (side = '') => [
      tls ? `--${side}cert-dir=${certificates}` : `--${side}tls-verify=false`,
      `--${side}creds=${USER}:${PASSWORD}`,
    ],
    async stop() {
      server.kill('SIGKILL');
      await ended;
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
