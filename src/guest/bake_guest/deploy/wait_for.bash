# wait_for ATTEMPTS COMMAND, for stage scripts. It is a function, loaded through BASH_ENV, so that COMMAND can be
# one of the script's own.
wait_for() {
  local attempts=${1%.*} attempt
  shift
  for ((attempt = 1; ; attempt++)); do
    (eval "$*") && return 0
    if ((attempt >= attempts)); then
      echo "wait_for: gave up after $attempt attempts: $*" >&2
      return 1
    fi
    sleep $((attempt < 10 ? attempt : 10))
  done
}
