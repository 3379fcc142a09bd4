import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { MachineError } from '../../errors.ts';
import { hostPlatform, type Platform } from '../../oci/model.ts';
import { findProgram } from '../programs.ts';

const CAP_SYS_ADMIN = 21n;
const BINFMT = '/proc/sys/fs/binfmt_misc';
const QEMU_NAMES: Readonly<Record<string, string>> = { amd64: 'x86_64', arm64: 'aarch64', 386: 'i386' };

let userNamespace: boolean | undefined;

/** Whether this process's root is not the machine's. */
export function inUserNamespace(): boolean {
  userNamespace ??= !/^\s*0\s+0\s+4294967295\s*$/.test(readFileSync('/proc/self/uid_map', 'utf8'));
  return userNamespace;
}

export function bootId(): string {
  return readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
}

/** Throws, with the reason, where the native engine cannot run. */
export function checkHost(): void {
  if (process.platform !== 'linux') {
    throw new MachineError('the native engine needs Linux', { hint: 'Start Docker or Podman.' });
  }
  const capabilities = /^CapEff:\s*(\w+)/m.exec(readFileSync('/proc/self/status', 'utf8'))?.[1] ?? '0';
  if (((BigInt(`0x${capabilities}`) >> CAP_SYS_ADMIN) & 1n) === 0n) {
    throw new MachineError('the native engine may not mount filesystems here', {
      hint: 'Run bake as root, or with subordinate ids (see `bake doctor`). A container must be privileged.',
    });
  }
  for (const program of ['runc', 'unshare', 'tini-static']) findProgram(program);
}

/** Whether the kernel can run the platform's programs inside a container. */
export function canRun({ os, architecture }: Platform): boolean {
  const host = hostPlatform().architecture;
  const isNative = architecture === host || (architecture === '386' && host === 'amd64');
  return os === 'linux' && (isNative || hasEmulator(QEMU_NAMES[architecture] ?? architecture));
}

export function checkPlatform(platform: Platform): void {
  if (canRun(platform)) return;
  const { os, architecture } = platform;
  throw new MachineError(`this ${hostPlatform().architecture} machine cannot run ${os}/${architecture} programs`, {
    hint: 'Register an emulator with binfmt_misc. On Debian or Ubuntu: sudo apt-get install qemu-user-static',
  });
}

function hasEmulator(qemuName: string): boolean {
  try {
    return (
      readdirSync(BINFMT)
        .filter((name) => name.endsWith(`-${qemuName}`))
        .map((name) => readFileSync(join(BINFMT, name), 'utf8'))
        // Without the F flag, the kernel would look for the emulator inside the container.
        .some((rule) => rule.startsWith('enabled') && /^flags: \w*F/m.test(rule))
    );
  } catch {
    return false;
  }
}
