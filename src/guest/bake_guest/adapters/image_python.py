"""pip and virtualenv states aim at the image's Python. Salt would use its own, which is gone after the build."""

import os
import shutil
import sys
from typing import Any

from salt.exceptions import CommandNotFoundError

from bake_guest import paths
from bake_guest.hooks.loader import on_module_load


class SysOfImage:
    """`sys` as those two modules see it. Python is looked for late: a state may just have installed it."""

    def __getattr__(self, name: str) -> Any:
        return getattr(sys, name)

    @property
    def executable(self) -> str:
        folders = os.pathsep.join(each for each in os.get_exec_path() if not each.startswith(f"{paths.BAKE}/"))
        found = shutil.which("python3", path=folders) or shutil.which("python", path=folders)
        if not found:
            raise CommandNotFoundError(
                "The image has no Python. Install python3-pip or python3-venv in an earlier state."
            )
        return found


def install() -> None:
    for name in ("pip", "virtualenv_mod"):
        on_module_load("module", name, lambda module: setattr(module, "sys", SysOfImage()))
