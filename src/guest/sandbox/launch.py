"""Becomes a command with exactly the environment that bake asked for: a daemon would add variables of its own.

Run as `python -c SOURCE PID_FILE ARGUMENT...`; an empty PID_FILE means none. BAKE_ENV_n hold the variables.
"""

import os
import signal
import sys


def home() -> bytes:
    try:
        with open("/etc/passwd", "rb") as table:
            rows = [line.split(b":") for line in table]
    except OSError:
        rows = []
    return next((row[5] for row in rows if len(row) > 5 and row[2] == b"%d" % os.getuid()), b"/")


def main() -> None:
    pid_file, *args = sys.argv[1:]
    if pid_file:
        with open(os.open(pid_file, os.O_WRONLY), "w") as file:
            file.write(str(os.getpid()))
    pairs = (value.partition(b"=") for name, value in os.environb.items() if name.startswith(b"BAKE_ENV_"))
    env = {name: value for name, _, value in pairs}
    env.setdefault(b"HOME", home())
    os.umask(0o022)
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(args[0], args, env)
    except OSError as error:
        print(f"cannot run {args[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)


main()
