import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { HOST_LOOPBACK, type NetworkMode } from '../engine/engine.ts';
import { SYSTEM_BUNDLES } from '../oci/registry/trust.ts';

/** What a build borrows from the host to reach the network. It enters no key and no layer. */
export interface Lent {
  readonly env: Readonly<Record<string, string>>;
  readonly certificates: string;
  /** Whether a proxy or index listens on the host's loopback, which a private network must then reach. */
  readonly hostLoopback: boolean;
  /** The passwords in those addresses. */
  readonly passwords: readonly string[];
}

const PROXIES = ['http_proxy', 'https_proxy', 'ftp_proxy', 'all_proxy', 'no_proxy'];
const PIP_SETTINGS = ['index-url', 'extra-index-url', 'trusted-host', 'proxy', 'timeout', 'default-timeout'];
const CA_VARIABLES = [
  'SSL_CERT_FILE',
  'REQUESTS_CA_BUNDLE',
  'CURL_CA_BUNDLE',
  'PIP_CERT',
  'GIT_SSL_CAINFO',
  'NODE_EXTRA_CA_CERTS',
];
const LOOPBACK = /(?<=^|\/\/|@)(localhost|127\.0\.0\.1)(?=[:/]|$)/g;

export function lentByHost(network: NetworkMode, host: NodeJS.ProcessEnv = process.env): Lent {
  const pip = pipSettings(host);
  const settings = [
    ...PROXIES.flatMap((name) => [name, name.toUpperCase()].map((as) => [as, host[name] ?? host[name.toUpperCase()]])),
    ...PIP_SETTINGS.map((name) => [`PIP_${name.toUpperCase().replaceAll('-', '_')}`, pip(name)]),
  ].filter((setting): setting is [string, string] => Boolean(setting[1]));
  const reachable = settings.map(([name, value]): [string, string] => [
    name,
    network === 'private' && !/^no_proxy$/i.test(name) ? value.replace(LOOPBACK, HOST_LOOPBACK) : value,
  ]);
  const bundles = new Set([...CA_VARIABLES.map((name) => host[name]), pip('cert'), ...SYSTEM_BUNDLES]);
  const certificates = [...bundles].flatMap((file) => (file && existsSync(file) ? readFileSync(file, 'utf8') : []));
  return {
    env: {
      ...Object.fromEntries(reachable),
      ...Object.fromEntries(CA_VARIABLES.map((name) => [name, '/.bake/work/ca.pem'])),
      APT_CONFIG: '/.bake/work/apt.conf',
      PIP_CACHE_DIR: '/.bake/cache/pip',
      PIP_DISABLE_PIP_VERSION_CHECK: '1',
    },
    certificates: (certificates.length > 0 ? certificates : rootCertificates).join('\n'),
    hostLoopback: reachable.some(([, value], index) => value !== settings[index]?.[1]),
    passwords: settings.flatMap(([, value]) => /\/\/[^/:@]*:([^/@]+)@/.exec(value)?.[1] ?? []),
  };
}

/** Looks a setting up as pip does: in the environment, then in its files. */
function pipSettings(host: NodeJS.ProcessEnv): (name: string) => string | undefined {
  const files = [
    host.PIP_CONFIG_FILE,
    join(host.XDG_CONFIG_HOME ?? join(homedir(), '.config'), 'pip', 'pip.conf'),
    join(homedir(), '.pip', 'pip.conf'),
    '/etc/pip.conf',
  ];
  const text = files.flatMap((file) => (file && existsSync(file) ? readFileSync(file, 'utf8') : [])).join('\n');
  return (name) =>
    host[`PIP_${name.toUpperCase().replaceAll('-', '_')}`] ??
    new RegExp(`^${name}[ \\t]*[=:](.*(?:\\r?\\n[ \\t]+\\S.*)*)`, 'm').exec(text)?.[1]?.trim().replace(/\s+/g, ' ');
}
