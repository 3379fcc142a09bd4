import { chmodSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { MachineError } from '../../errors.ts';
import type { Layer } from '../../oci/model.ts';
import type { Store } from '../../store/store.ts';
import { ENGINE_RESOLV_CONF, type Mount, type SandboxSpec } from '../engine.ts';
import { findProgram } from '../programs.ts';
import { inUserNamespace } from './host.ts';
import { hostsFile, resolvConf } from './network.ts';
import { makePublicFolder } from './overlay.ts';

/** A mount, as the OCI runtime spec has it. */
export interface RuntimeMount {
  readonly destination: string;
  readonly type: string;
  readonly source: string;
  readonly options: readonly string[];
}

export const INIT = '/.bake/init';
/** Where the sandbox folder's `roots`, and the overlays mounted there later, show in the container. */
export const ROOTS = '/.bake/roots';

const INERT = ['nosuid', 'noexec', 'nodev'];

/** All of a container's mounts, each after those above it. */
export function runtimeMounts(
  spec: SandboxSpec,
  { folder, store, filesOf }: { folder: string; store: Store; filesOf: (layer: Layer) => string },
): RuntimeMount[] {
  const written = (destination: string, text: string): RuntimeMount => {
    const file = join(folder, posix.basename(destination));
    writeFileSync(file, text);
    chmodSync(file, 0o644);
    return bind(file, destination, 'rw');
  };
  const requested = (mount: Mount, index: number): RuntimeMount => {
    switch (mount.kind) {
      case 'layer':
        return bind(filesOf(mount.layer), mount.target, 'ro');
      case 'folder':
        return bind(mount.source, mount.target, 'ro');
      case 'volume':
        return bind(mount.source, mount.target, mount.readOnly ? 'ro' : 'rw');
      case 'scratch':
        return bind(makePublicFolder(join(folder, `scratch${index}`)), mount.target, 'rw');
      case 'cache': {
        const cache = makePublicFolder(join(store.folder('caches'), mount.name));
        utimesSync(cache, new Date(), new Date());
        return bind(cache, mount.target, 'rw');
      }
    }
  };
  const depth = ({ destination }: RuntimeMount): number => destination.split('/').length;
  return [
    virtual('proc', '/proc', INERT),
    virtual('tmpfs', '/dev', ['nosuid', 'strictatime', 'mode=755', 'size=65536k']),
    virtual('devpts', '/dev/pts', ['nosuid', 'noexec', 'newinstance', 'ptmxmode=0666', 'mode=0620', 'gid=5']),
    virtual('tmpfs', '/dev/shm', [...INERT, 'mode=1777', 'size=65536k']),
    virtual('mqueue', '/dev/mqueue', INERT),
    // Only the owner of a network namespace may mount a sysfs for it.
    inUserNamespace() && spec.network === 'host'
      ? bind('/sys', '/sys', 'ro')
      : virtual('sysfs', '/sys', [...INERT, 'ro']),
    virtual('tmpfs', '/.bake', ['nosuid', 'nodev', 'mode=755']),
    bind(findProgram('tini-static'), INIT, 'ro'),
    ...(spec.python ? [bind(makePublicFolder(join(folder, 'roots')), ROOTS, 'rslave')] : []),
    ...(spec.resolver === 'mounted'
      ? [written('/etc/hosts', hostsFile(spec)), written('/etc/resolv.conf', resolvConf(spec.network))]
      : [written(ENGINE_RESOLV_CONF, resolvConf(spec.network))]),
    ...(spec.mounts ?? []).map(requested),
  ].sort((a, b) => depth(a) - depth(b));
}

/** The mounts that lie on the root itself, not on another mount. */
export function outermost(mounts: readonly RuntimeMount[]): RuntimeMount[] {
  return mounts.filter((mount) => !mounts.some((other) => mount.destination.startsWith(`${other.destination}/`)));
}

export function mountPointKind({ type, source }: RuntimeMount): 'file' | 'folder' {
  if (type !== 'bind') return 'folder';
  const stats = statSync(source, { throwIfNoEntry: false });
  if (!stats) throw new MachineError(`cannot mount ${source}: it does not exist`);
  return stats.isDirectory() ? 'folder' : 'file';
}

function virtual(type: string, destination: string, options: readonly string[]): RuntimeMount {
  return { destination, type, source: type, options };
}

function bind(source: string, target: string, option: 'ro' | 'rw' | 'rslave'): RuntimeMount {
  return { destination: posix.resolve('/', target), type: 'bind', source, options: ['rbind', option] };
}
