"""Runs one Exec line as its unit says: user, environment, folder and limits. Nothing comes from the caller."""

from __future__ import annotations

import contextlib
import fcntl
import glob
import os
import resource
import signal

from . import accounts, capabilities, directories, paths, syntax
from .errors import ServiceError
from .unit import Unit

FIRST_SOCKET = 3
# Units reload with it and do not depend on procps, which every machine has and small images lack.
KILL = ("kill", "/bin/kill", "/usr/bin/kill")
DEFAULT_OPEN_FILES = "1024:524288"


class Command:
    def __init__(self, words: list[str]) -> None:
        self.program = words[0].lstrip("-@+!:")
        self.flags = words[0][: len(words[0]) - len(self.program)]
        self.arguments = words[1:] if "@" in self.flags else [self.program, *words[1:]]
        self.may_fail = "-" in self.flags


def commands(unit: Unit, key: str) -> list[Command]:
    found = []
    for line in unit.settings.get(key, []):
        groups: list[list[str]] = [[]]
        for word in syntax.split_words(line):
            if word == ";" and " ; " in line:
                groups.append([])
            else:
                groups[-1].append(";" if word == "\\;" else unit.expand(word))
        found += [Command(words) for words in groups if words]
    return found


def environment(unit: Unit) -> dict[str, str]:
    variables = {"PATH": paths.SEARCH_PATH, "LANG": "C.UTF-8"}
    variables.update(syntax.parse_environment(paths.read("/etc/locale.conf") or paths.read("/etc/default/locale")))
    account, _ = accounts.owner_of(unit)
    if unit.value("User") or account.pw_uid:
        variables.update(USER=account.pw_name, LOGNAME=account.pw_name, HOME=account.pw_dir, SHELL=account.pw_shell)
    for kind, folders in directories.of_unit(unit).items():
        variables[f"{kind.upper()}_DIRECTORY"] = ":".join(folders)
    if unit.words("PassEnvironment") and paths.read(paths.INIT_PID):
        offered = paths.read(f"/proc/{paths.read(paths.INIT_PID)}/environ").split("\0")
        pairs = (entry.partition("=")[::2] for entry in offered)
        variables.update(pair for pair in pairs if pair[0] in unit.words("PassEnvironment"))
    variables.update(word.partition("=")[::2] for word in unit.words("Environment") if "=" in word[1:])
    for pattern in unit.values("EnvironmentFile"):
        files = sorted(glob.glob(pattern.removeprefix("-")))
        if not files and not pattern.startswith("-"):
            raise ServiceError(f"the environment file {pattern} does not exist")
        for file in files:
            variables.update(syntax.parse_environment(paths.read(file)))
    return variables


def signal_number(name: str) -> int:
    try:
        return int(name) if name.isdecimal() else signal.Signals["SIG" + name.upper().removeprefix("SIG")]
    except KeyError:
        raise ServiceError(f"unknown signal {name}") from None


def _limit(text: str, ceiling: int) -> int:
    if text == "infinity":
        return ceiling
    scale = 1024 ** ("KMGT".index(text[-1]) + 1) if text[-1] in "KMGT" else 1
    wanted = int(text.rstrip("KMGT")) * scale
    return wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)


def _set_limits(unit: Unit) -> None:
    """Within the container's own limits, which an unprivileged process cannot raise."""
    for name in ("NOFILE", "NPROC", "CORE", "MEMLOCK", "STACK", "AS", "FSIZE"):
        soft, _, hard = unit.value(f"Limit{name}", DEFAULT_OPEN_FILES if name == "NOFILE" else "").partition(":")
        if soft:
            kind = getattr(resource, f"RLIMIT_{name}")
            ceiling = resource.getrlimit(kind)[1]
            resource.setrlimit(kind, (_limit(soft, ceiling), _limit(hard or soft, ceiling)))


def _become_owner(unit: Unit) -> None:
    account, group = accounts.owner_of(unit)
    extra = [accounts.group_id(name) for name in unit.words("SupplementaryGroups")]
    if (account.pw_uid, group) == (os.getuid(), os.getgid()) and not extra:
        return
    ambient = [name for name in unit.words("AmbientCapabilities") if capabilities.is_held(name)]
    if ambient:
        capabilities.keep_across_setuid()
    os.setgroups([*os.getgrouplist(account.pw_name, group), *extra])
    os.setgid(group)
    os.setuid(account.pw_uid)
    if ambient:
        capabilities.make_ambient(ambient)


def _redirect(setting: str, inherited: int) -> int:
    kind, _, path = setting.partition(":")
    modes = {"file": 0, "append": os.O_APPEND, "truncate": os.O_TRUNC}
    if kind in modes:
        return os.open(path, os.O_WRONLY | os.O_CREAT | modes[kind], 0o644)
    return os.open(os.devnull, os.O_WRONLY) if kind == "null" else inherited


def _enter_folder(unit: Unit) -> None:
    folder = unit.value("WorkingDirectory", "/")
    with contextlib.suppress(*([OSError] if folder.startswith("-") else [])):
        os.chdir(accounts.owner_of(unit)[0].pw_dir if folder.lstrip("-") == "~" else folder.removeprefix("-"))


def spawn(unit: Unit, key: str, command: Command, extra: dict[str, str], output: int, sockets: list[int]) -> int:
    """A child that cannot be set up says why on `output`, and exits 203 as under systemd."""
    variables = {**environment(unit), **extra}
    arguments = command.arguments
    if ":" not in command.flags:
        arguments = [piece for word in arguments for piece in syntax.expand_variables(word, variables)]
    as_root = bool({"+", "!"} & set(command.flags.replace("!!", ""))) or (
        key != "ExecStart" and syntax.is_true(unit.value("PermissionsStartOnly"))
    )
    pid = os.fork()
    if pid:
        return pid
    try:
        os.dup2(output, 2)
        os.setsid()
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        if not syntax.is_true(unit.value("IgnoreSIGPIPE", "yes")):
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.dup2(_redirect(unit.value("StandardOutput"), output), 1)
        os.dup2(
            _redirect(unit.value("StandardError"), 1 if unit.value("StandardError") in ("", "inherit") else output), 2
        )
        # First out of the way, since one socket may sit where another has to go.
        moved = [fcntl.fcntl(socket, fcntl.F_DUPFD_CLOEXEC, FIRST_SOCKET + len(sockets)) for socket in sockets]
        for place, socket in enumerate(moved, FIRST_SOCKET):
            os.dup2(socket, place)
            variables.update(LISTEN_FDS=str(len(sockets)), LISTEN_PID=str(os.getpid()))
        os.umask(int(unit.value("UMask", "022"), 8))
        _set_limits(unit)
        if not as_root:
            _become_owner(unit)
        _enter_folder(unit)
        if command.program in KILL and not os.path.exists("/bin/kill"):
            os.execve("/bin/sh", ["sh", "-c", 'kill "$@"', *arguments], variables)
        os.execvpe(command.program, arguments, variables)
    except (OSError, ServiceError, ValueError) as error:
        os.write(2, os.fsencode(f"cannot run {command.program}: {error}\n"))
    finally:
        os._exit(203)
