"""Makes /.bake-out: the requirements named as arguments, and whatever they need that the runtime lacks."""

import json
import subprocess
import sys
from pathlib import Path

PIP = [sys.executable, "-I", "-m", "pip", "install", "--quiet"]


def main() -> None:
    # With --target alone, pip would fetch and build a second Salt.
    plan = subprocess.run(
        [*PIP, "--dry-run", "--report", "-", "--", *sys.argv[1:]], stdout=subprocess.PIPE, check=False
    )
    if plan.returncode:
        sys.exit(plan.returncode)
    wanted = [
        item["download_info"]["url"] if item["is_direct"] else "{name}=={version}".format(**item["metadata"])
        for item in json.loads(plan.stdout)["install"]
    ]
    Path("/.bake-out").mkdir()
    if wanted:
        sys.exit(subprocess.call([*PIP, "--no-deps", "--target", "/.bake-out", "--", *wanted]))


if __name__ == "__main__":
    main()
