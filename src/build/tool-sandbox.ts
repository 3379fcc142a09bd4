import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Mount, Sandbox } from '../engine/engine.ts';
import type { Layer, Platform } from '../oci/model.ts';
import { lentByHost } from '../salt/lent.ts';
import type { Session } from './session.ts';

export interface Tool {
  /** Those of a Debian image. */
  readonly layers: readonly Layer[];
  readonly platform: Platform;
  readonly args: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  readonly mounts: readonly Mount[];
}

const ENVIRONMENT = { PATH: '/usr/sbin:/usr/bin:/sbin:/bin', LANG: 'C.UTF-8', DEBIAN_FRONTEND: 'noninteractive' };

/** Starts one of bake's own commands, with no input, and with the host's proxies and certificates. */
export async function startTool(session: Session, { layers, platform, args, env, mounts }: Tool): Promise<Sandbox> {
  // `--network none` is for the user's states; bake's own tools still have to be fetched.
  const network = session.options.network === 'host' ? 'host' : 'private';
  const lent = lentByHost(network);
  session.mask.add(lent.passwords);
  const work = session.store.temporaryFolder();
  writeFileSync(join(work, 'ca.pem'), lent.certificates);
  writeFileSync(join(work, 'apt.conf'), 'Acquire::https::CAInfo "/.bake/work/ca.pem"; Acquire::Retries "3";\n');
  const engine = await session.engine();
  const sandbox = await engine.start(
    {
      layers,
      platform,
      command: { args, env: { ...lent.env, ...ENVIRONMENT, ...env } },
      hostname: 'localhost',
      network,
      hostLoopback: lent.hostLoopback,
      resolver: 'mounted',
      mounts: [...mounts, { kind: 'folder', source: work, target: '/.bake/work' }],
    },
    session.signal,
  );
  sandbox.stdin.end();
  return sandbox;
}
