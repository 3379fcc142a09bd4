"""The main process of a build container: starts Salt for one step, and exits without tidying its memory."""

import gc
import os
import sys
import traceback

from bake_guest.channel import Channel
from bake_guest.hooks import startup


def main() -> None:
    channel = Channel()
    # Importing Salt makes many objects and little garbage.
    gc.disable()
    startup.prepare_imports()
    from bake_guest import step

    gc.freeze()
    gc.set_threshold(50_000, 20, 50)
    gc.enable()
    step.run(channel)


if __name__ == "__main__":
    try:
        main()
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
        os._exit(1)
    os._exit(0)
