import { constants } from 'node:os';

/** Docker's defaults. */
export const CAPABILITIES = [
  ...['AUDIT_WRITE', 'CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'FSETID', 'KILL', 'MKNOD', 'NET_BIND_SERVICE', 'NET_RAW'],
  ...['SETFCAP', 'SETGID', 'SETPCAP', 'SETUID', 'SYS_CHROOT'],
].map((name) => `CAP_${name}`);

const CLONE_NEWUSER = 0x10000000;
const AF_VSOCK = 40;

/** Calls that reach beyond a container's namespaces, or into parts of the kernel with a record of exploits. */
const REFUSED_CALLS = [
  ...['acct', 'add_key', 'bpf', 'clock_settime', 'delete_module', 'finit_module', 'init_module', 'io_uring_enter'],
  ...['io_uring_register', 'io_uring_setup', 'ioperm', 'iopl', 'kcmp', 'kexec_file_load', 'kexec_load', 'keyctl'],
  ...['lookup_dcookie', 'migrate_pages', 'move_pages', 'open_by_handle_at', 'perf_event_open', 'quotactl', 'reboot'],
  ...['request_key', 'setns', 'settimeofday', 'swapoff', 'swapon', 'syslog', 'uselib', 'userfaultfd', 'ustat'],
];

const refuse = (names: readonly string[], errnoRet: number, args?: readonly object[]): object => ({
  names,
  action: 'SCMP_ACT_ERRNO',
  errnoRet,
  args,
});

/**
 * A list of refusals compiles far sooner than Docker's list of allowed calls, and runc compiles it at every start
 * and exec. Mounting is left to the capabilities, which hold because no user namespace can be made.
 */
const SECCOMP = {
  defaultAction: 'SCMP_ACT_ALLOW',
  architectures: { x64: ['SCMP_ARCH_X86'], arm64: ['SCMP_ARCH_ARM'] }[process.arch as string],
  syscalls: [
    refuse(REFUSED_CALLS, constants.errno.EPERM),
    refuse(['clone', 'unshare'], constants.errno.EPERM, [
      { index: 0, op: 'SCMP_CMP_MASKED_EQ', value: CLONE_NEWUSER, valueTwo: CLONE_NEWUSER },
    ]),
    // The kernel reads only the low half of this argument.
    refuse(['socket'], constants.errno.EPERM, [
      { index: 0, op: 'SCMP_CMP_MASKED_EQ', value: 0xffffffff, valueTwo: AF_VSOCK },
    ]),
    // A filter cannot see its flags. On ENOSYS, the C library uses clone.
    refuse(['clone3'], constants.errno.ENOSYS),
  ],
};

/** The part of a runtime config's `linux` that keeps a container away from the machine. */
export const CONFINEMENT = {
  seccomp: SECCOMP,
  // runc adds /dev/null and its like.
  resources: { devices: [{ allow: false, access: 'rwm' }] },
  maskedPaths: [
    ...['/proc/acpi', '/proc/asound', '/proc/kcore', '/proc/keys', '/proc/latency_stats', '/proc/sched_debug'],
    ...['/proc/scsi', '/proc/timer_list', '/proc/timer_stats', '/sys/devices/virtual/powercap', '/sys/firmware'],
  ],
  readonlyPaths: ['/proc/bus', '/proc/fs', '/proc/irq', '/proc/sys', '/proc/sysrq-trigger'],
};
