"""Installs Salt with pip into a virtual environment, the same bytes every time and with no compiler."""

from __future__ import annotations

import glob
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from salt.exceptions import CommandExecutionError

if TYPE_CHECKING:  # Salt's loader sets these
    __env__: str = ""
    __opts__: dict[str, Any] = {}
    __salt__: dict[str, Callable[..., Any]] = {}

# A .pyc's bytes depend on what its process compiled before, so the split cannot follow the number of cores.
COMPILERS = 4
PIP_WHEEL = "/usr/share/python-wheels/pip-*.whl"
STARTUP = "salt_venv_startup"


def installed(
    name: str,
    version: str | None,
    pins: str,
    build_pins: str,
    unused: list[str],
    uncompiled: list[str],
    environment: dict[str, str],
) -> dict[str, Any]:
    """
    `name` is the environment's folder. `pins` and `build_pins` are hash-pinned requirements files, for Salt and for
    building it. A `version` that the pins do not hold is installed as salt==VERSION, on the pinned dependencies.
    The pins that `unused` names are left out.
    Paths that match a pattern of `uncompiled` get no .pyc. Every command runs in `environment`.
    """
    result: dict[str, Any] = {"name": name, "changes": {}, "result": True}
    old = _salt_version(name)
    if old is not None and _is_version(old, version):
        return {**result, "comment": f"Salt {old} is installed"}
    if __opts__["test"]:
        changes = {"old": old, "new": version or "the pinned version"}
        return {**result, "result": None, "changes": changes, "comment": "Salt would be installed"}
    try:
        _install(Path(name), _without(_read(pins), unused), _read(build_pins), version, environment)
        _compile(Path(name), _sources(_site_packages(Path(name)), uncompiled), environment)
    except CommandExecutionError as error:
        return {**result, "result": False, "comment": str(error)}
    new = _salt_version(name)
    if new is None or not _is_version(new, version):
        return {**result, "result": False, "comment": f"Salt {version} was asked for, but {new} was installed"}
    return {**result, "changes": {"old": old, "new": new}, "comment": f"Installed Salt {new}"}


def _is_version(found: str, wanted: str | None) -> bool:
    """Whether `found` is the release `wanted`, or one of that series."""
    return wanted is None or f"{found}.".startswith(f"{wanted}.")


def _salt_version(venv: str) -> str | None:
    found = glob.glob(f"{glob.escape(venv)}/lib/python3*/site-packages/salt-*-info")
    return re.split(r"-|\.dist-info|\.egg-info", os.path.basename(found[0]))[1] if found else None


def _read(url: str) -> str:
    text = __salt__["cp.get_file_str"](url, __env__)
    if not text:
        raise CommandExecutionError(f"{url} was not found")
    return str(text)


def _run(command: list[str | Path], environment: dict[str, str]) -> None:
    result = __salt__["cmd.run_all"]([str(word) for word in command], env=environment, cwd="/")
    if result["retcode"] != 0:
        raise CommandExecutionError(
            f"{' '.join(map(str, command[:5]))} failed:\n{result['stderr'] or result['stdout']}"
        )


def _site_packages(venv: Path) -> Path:
    return next(venv.glob("lib/python3*/site-packages"))


def _without(pins: str, names: list[str]) -> str:
    return "\n".join(line for line in pins.splitlines() if line.partition("==")[0] not in names)


def _split(pins: str, version: str | None) -> tuple[str, str]:
    """The requirements of Salt's dependencies, and that of Salt."""
    lines = pins.splitlines()
    pinned = next(line for line in lines if line.startswith("salt=="))
    lines.remove(pinned)
    if not _is_version(pinned.split()[0].removeprefix("salt=="), version):
        pinned = f"salt=={version}" if "." in str(version) else f"salt=={version}.*"
    return "\n".join(lines), pinned


def _install(venv: Path, pins: str, build_pins: str, version: str | None, environment: dict[str, str]) -> None:
    _run(["/usr/bin/python3", "-m", "venv", "--without-pip", venv], environment)
    (_site_packages(venv) / f"{STARTUP}.py").write_text(_read(f"salt://salt/files/{STARTUP}.py"))
    (_site_packages(venv) / f"{STARTUP}.pth").write_text(f"import {STARTUP}\n")
    # Unpacked, since Salt's forked workers would share one open zip file, and its position.
    shutil.unpack_archive(max(glob.glob(PIP_WHEEL)), _site_packages(venv), "zip")
    scratch = venv / "build"
    tools = scratch / "tools"
    dependencies, salt = _split(pins, version)

    def pip(label: str, requirements: str, *options: str | Path, **variables: str) -> None:
        file = scratch / f"{label}.txt"
        file.write_text(requirements + "\n")
        checks = ["--require-hashes"] if "--hash" in requirements else []
        install = ("-m", "pip", "install", "--no-deps", "--no-compile", "--disable-pip-version-check", "--quiet")
        _run([venv / "bin/python", *install, *checks, *options, "-r", file], environment | variables)

    scratch.mkdir(exist_ok=True)
    # Each run of pip would compile it again.
    own = _site_packages(venv) / "pip"
    _compile(venv, own.rglob("*.py"), environment)
    try:
        pip("dependencies", dependencies)
        pip("tools", build_pins, "--target", tools)
        pip("salt", salt, "--no-build-isolation", PYTHONPATH=str(tools))
    finally:
        for folder in (scratch, *own.rglob("__pycache__")):
            shutil.rmtree(folder)


def _sources(packages: Path, skipped_patterns: list[str]) -> Iterable[Path]:
    skipped = re.compile("|".join(skipped_patterns) or "$^")
    return (file for file in packages.rglob("*.py") if not skipped.search(str(file.relative_to(packages))))


def _compile(venv: Path, sources: Iterable[Path], environment: dict[str, str]) -> None:
    """Compiles on several cores, which pip cannot. Without .pyc files, Salt takes four times as long to start."""
    files = sorted(map(str, sources))
    # Exit statuses are ignored, as pip ignores them: some packages ship templates named *.py.
    command = [str(venv / "bin/python"), "-m", "compileall", "-qq", "-f"]
    compilers = [subprocess.Popen([*command, *files[share::COMPILERS]], env=environment) for share in range(COMPILERS)]
    for compiler in compilers:
        compiler.wait()
