import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { MachineError } from '../errors.ts';

/** Debian's package for each program whose name differs from it. */
const PACKAGES: Readonly<Record<string, string>> = {
  'tini-static': 'tini',
  unshare: 'util-linux',
  nsenter: 'util-linux',
  setpriv: 'util-linux',
  newuidmap: 'uidmap',
  newgidmap: 'uidmap',
  find: 'findutils',
  mknod: 'coreutils',
  rm: 'coreutils',
  sync: 'coreutils',
  ssh: 'openssh-client',
};

/** Administrators' programs are often not on a user's PATH. */
const SYSTEM_FOLDERS = ['/usr/sbin', '/sbin'];

export function lookUpProgram(name: string): string | undefined {
  const folders = [...(process.env.PATH ?? '').split(delimiter).filter(Boolean), ...SYSTEM_FOLDERS];
  return folders.map((folder) => resolve(folder, name)).find(isProgram);
}

/** The path of a host program. A missing one is an error that says how to install it. */
export function findProgram(name: string): string {
  const path = lookUpProgram(name);
  if (path) return path;
  throw new MachineError(`${name} is not installed`, {
    hint: `Install it. On Debian or Ubuntu: sudo apt-get install ${PACKAGES[name] ?? name}`,
  });
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
