"""Where bake's mounts are. Nothing below these reaches an image."""

BAKE = "/.bake"
RUNTIME = "/.bake/runtime"
GUEST = "/.bake/guest"
STATES = "/.bake/src/states"
PILLAR = "/.bake/src/pillar"
CACHE = "/.bake/cache"
WORK = "/.bake/work"
ENGINE_RESOLV_CONF = "/.bake/resolv.conf"

SALT_CONFIG = f"{WORK}/etc"
READS = f"{WORK}/reads"
# In memory, because the job holds secrets.
JOB = "/dev/shm/.bake-job"
