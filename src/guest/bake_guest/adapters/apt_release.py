"""`fromrepo: bookworm` on a base that has security updates.

A small base may have perl-base from bookworm-security and no perl. apt then insists on the release's older perl, which
does not fit. A full machine has both installed, so formulas are written that way and work there.
"""

import re
from typing import Any, Callable

from bake_guest.hooks.loader import on_module_load
from bake_guest.hooks.wrap import Function, around


def install(note: Callable[[str], None]) -> None:
    def patch(module: Any) -> None:
        @around(module, "_call_apt")
        def call_apt(original: Function, args: list[str], *rest: Any, **kwargs: Any) -> Any:
            result = original(args, *rest, **kwargs)
            release = module.__grains__.get("oscodename", "")
            if not result["retcode"] or "unmet dependencies" not in result["stdout"] or "-t" not in args:
                return result
            at = args.index("-t") + 1
            if args[at] != release or not re.fullmatch("[a-z]+", release):
                return result
            note(f"`fromrepo: {release}` alone does not fit the installed updates, so its updates are allowed too")
            return original([*args[:at], f"/^{release}(|-security|-updates)$/", *args[at + 1 :]], *rest, **kwargs)

    on_module_load("module", "aptpkg", patch)
