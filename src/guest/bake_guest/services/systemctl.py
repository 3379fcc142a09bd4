"""The systemctl command."""

from __future__ import annotations

import sys

from . import queries
from .arguments import Arguments
from .errors import ServiceError
from .status import known

# Salt reads a version from the first line and features from the second. 252 is the systemd that this follows.
VERSION = "systemd 252 (bake)\n-PAM -AUDIT -SELINUX -APPARMOR +SYSVINIT"
NEED_NO_UNIT = ("daemon-reload", "daemon-reexec", "reset-failed", "is-system-running", "status", "show")


def _run(arguments: Arguments) -> int:
    if arguments.has("version"):
        print(VERSION)
        return 0
    if arguments.has("global"):
        # Packages enable their per-user units this way, and a container has no user sessions.
        return 0
    if arguments.has("user") or arguments.has("machine") or arguments.value("root", "/").strip("/"):
        raise ServiceError(
            "bake's systemctl manages only this container's system units: no --user, --machine or --root."
        )
    if not arguments.verb.startswith("list-") and not arguments.has("help"):
        if not arguments.names and arguments.verb not in NEED_NO_UNIT:
            raise ServiceError(f"systemctl {arguments.verb} needs a unit.")
        if any("*" in name or "?" in name for name in arguments.names):
            plain = [name for name in arguments.names if "*" not in name and "?" not in name]
            arguments.names = list(
                dict.fromkeys(plain + [each.name for each in known() if arguments.matches(each.name)])
            )
    if arguments.verb in queries.VERBS and not arguments.has("help"):
        return queries.VERBS[arguments.verb](arguments)
    from . import actions

    verbs = ", ".join(sorted([*queries.VERBS, *actions.VERBS]))
    if arguments.has("help"):
        print(f"systemctl [OPTIONS] VERB [UNIT...]\n\nThis is bake's systemctl. Its verbs: {verbs}.")
    elif arguments.verb in actions.VERBS:
        actions.VERBS[arguments.verb](arguments)
    else:
        raise ServiceError(f"bake's systemctl has no verb {arguments.verb}. It has: {verbs}.")
    return 0


def main() -> int:
    try:
        return _run(Arguments(sys.argv[1:]))
    except (ServiceError, OSError, ValueError) as error:
        print(error, file=sys.stderr)
        return error.status if isinstance(error, ServiceError) else 1
