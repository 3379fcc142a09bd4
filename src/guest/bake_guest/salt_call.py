"""The `salt-call` that states find on PATH: the build's own Salt, with its pillar and its tracking of reads."""

import os

from bake_guest import job, paths
from bake_guest.hooks import startup

if __name__ == "__main__":
    os.environ["SALT_CONFIG_DIR"] = paths.SALT_CONFIG
    startup.prepare_imports()

    import salt.scripts

    from bake_guest import minion
    from bake_guest.hooks import shared

    minion.use_private_temporary_folder()
    shared.install(job.load(), lambda _note: None)
    salt.scripts.salt_call()
