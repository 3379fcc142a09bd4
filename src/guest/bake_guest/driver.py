"""The main process of a build container: starts Salt for one step, and exits without tidying its memory."""

import gc
import os
import sys
import traceback

from bake_guest.channel import Channel
from bake_guest.hooks import startup
from bake_guest.hooks.image_reads import ImageWatch
from bake_guest.job import Job


def main() -> None:
    channel = Channel()
    task: Job = channel.receive()
    watch = ImageWatch(task["watch"])
    # Importing Salt makes many objects and little garbage.
    gc.disable()
    startup.prepare_imports()
    from bake_guest import step

    gc.freeze()
    gc.set_threshold(50_000, 20, 50)
    gc.enable()
    step.run(channel, task, watch)


if __name__ == "__main__":
    try:
        main()
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
        os._exit(1)
    os._exit(0)
