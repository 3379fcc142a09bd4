"""Makes /.bake-out: bake's own Python, compiled, with an index of Salt's modules. Its argument is src/guest."""

import compileall
import json
import re
import shutil
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from py_compile import PycInvalidationMode

OUT = Path("/.bake-out")
# The places where a Salt module can give itself a name other than its file's.
NAMING = re.compile(
    r"^[ \t]*__virtual(?:name|_aliases)__ *=(?: *\([^)]*|.*)|^def __virtual__\(.*\n(?:(?:[ \t#].*)?\n)*", re.MULTILINE
)


def possible_names(salt: Path) -> dict[str, list[str]]:
    """For each of Salt's execution and state modules, every name under which it might load."""
    return {
        str(file): sorted({file.stem, *re.findall(r"[\"'](\w+)[\"']", "\n".join(NAMING.findall(file.read_text())))})
        for kind in ("modules", "states", "utils")
        for file in sorted((salt / kind).glob("*.py"))
    }


def main() -> None:
    for name in ("bake_guest", "bin"):
        shutil.copytree(Path(sys.argv[1], name), OUT / name, ignore=shutil.ignore_patterns("__pycache__"))
    for path in [OUT, *OUT.rglob("*")]:
        path.chmod(0o755 if path.is_dir() or path.parent.name == "bin" else 0o644)
    compiled = compileall.compile_dir(
        OUT, quiet=1, stripdir=str(OUT), prependdir="/.bake/guest", invalidation_mode=PycInvalidationMode.UNCHECKED_HASH
    )
    spec = PathFinder.find_spec("salt")
    if not compiled or not spec or not spec.origin:
        sys.exit("bake's Python did not compile, or Salt is missing")
    (OUT / "module-names.json").write_text(json.dumps(possible_names(Path(spec.origin).parent)))


if __name__ == "__main__":
    main()
