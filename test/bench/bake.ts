// bake's side: the bundled command with its default settings, a store and a registry.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { keyOf } from '../../src/oci/digest.ts';
import { packageRoot } from '../../src/package.ts';
import { startRegistry } from '../support/registry.ts';
import { Baseline } from './baseline.ts';
import type { Project } from './workloads.ts';

export type Bake = Awaited<ReturnType<typeof startBake>>;

export async function startBake(home: string) {
  const store = join(home, 'store');
  const stored = new Baseline(store, (path) => /^(snapshots|caches|work)\//.test(path));
  const storage = join(home, 'bake-registry');
  const pushed = new Baseline(storage);
  const registry = await startRegistry({ storage });
  const tagOf = (name: string) => `${registry.host}/bench:${name}`;
  const build = (project: string, args: string[], env = {}) =>
    execa(process.execPath, [join(packageRoot, 'dist/bake.cjs'), 'build', ...args], {
      cwd: project,
      env: { BAKE_HOME: store, ...env },
    });

  return {
    build,
    /** Leaves only the base and the Salt runtime in the store: no download either. */
    forgetBuilds: () => stored.restore(),
    /** Leaves only the base in the registry. */
    forgetPushes: () => pushed.restore(),
    stop: () => registry.stop(),

    /** Makes the base and the Salt runtime, and pushes the base. Returns a hash of the base and Salt's pins. */
    async prepare() {
      stored.restore();
      pushed.restore();
      const project = join(home, 'warm-up');
      for (const folder of ['images', 'states']) mkdirSync(join(project, folder), { recursive: true });
      writeFileSync(join(project, 'images/warm.yaml'), 'from: base\nsteps: [{sls_build: [warm]}]\n');
      writeFileSync(join(project, 'states/warm.sls'), 'warm: test.nop\n');
      await build(project, ['warm', '--no-cache']);
      await build(project, ['base', '--push', '--no-attest', '-t', tagOf('base')]);
      rmSync(join(store, 'caches'), { recursive: true, force: true });
      stored.record();
      pushed.record();
      const config = await execa('skopeo', ['inspect', '--config', '--tls-verify=false', `docker://${tagOf('base')}`]);
      const pins = readFileSync(join(packageRoot, 'states/salt/pins/3008.txt'), 'utf8');
      return keyOf([JSON.parse(config.stdout).rootfs, pins]);
    },

    builder({ folder }: Project) {
      return {
        build: () => build(folder, ['bench']),
        push: () => build(folder, ['bench', '--push', '--no-attest', '-t', tagOf('bake')]),
        exportCache: () => build(folder, ['bench', '--cache-to', tagOf('cache')]),
        buildFromCache: () => build(folder, ['bench', '--cache-from', tagOf('cache')]),
      };
    },
  };
}
