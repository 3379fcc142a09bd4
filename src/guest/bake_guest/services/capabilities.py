"""The few Linux process controls that Python's os module lacks."""

from __future__ import annotations

from . import paths

NAMES = (
    "CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP LINUX_IMMUTABLE NET_BIND_SERVICE "
    "NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER SYS_MODULE SYS_RAWIO SYS_CHROOT SYS_PTRACE SYS_PACCT SYS_ADMIN "
    "SYS_BOOT SYS_NICE SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG MKNOD LEASE AUDIT_WRITE AUDIT_CONTROL SETFCAP"
)
NUMBERS = {f"CAP_{name}": number for number, name in enumerate(NAMES.split())}
PR_SET_KEEPCAPS, PR_SET_CHILD_SUBREAPER, PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE = 8, 36, 47, 2
CAPABILITY_VERSION_3 = 0x20080522


def _prctl(*arguments: int) -> None:
    import ctypes

    if ctypes.CDLL(None, use_errno=True).prctl(*map(ctypes.c_ulong, [*arguments, 0, 0, 0][:5])):
        raise OSError(ctypes.get_errno(), f"prctl {arguments[0]} failed")


def adopt_orphans() -> None:
    """A daemon that forks away then stays a descendant, which does here what a cgroup does for systemd."""
    _prctl(PR_SET_CHILD_SUBREAPER, 1)


def is_held(name: str) -> bool:
    permitted = int(paths.read("/proc/self/status").partition("CapPrm:")[2].split()[0], 16)
    return name.upper() in NUMBERS and bool(permitted >> NUMBERS[name.upper()] & 1)


def keep_across_setuid() -> None:
    _prctl(PR_SET_KEEPCAPS, 1)


def make_ambient(names: list[str]) -> None:
    import ctypes

    numbers = {NUMBERS[name.upper()] for name in names}
    mask = sum(1 << number for number in numbers)
    ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)(mask, mask, mask))
    for number in numbers:
        _prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, number)
