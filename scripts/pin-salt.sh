#!/bin/sh
# Rewrites states/salt/pins from the package index. Needs uv and pip.
set -eu
cd "$(dirname "$0")/../states/salt/pins"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# pin FILE REQUIREMENT...: the requirements and all they need, with hashes for amd64 and arm64.
pin() {
  file=$1
  shift
  rm -rf "${work:?}"/*
  # timelib needs a compiler, and only parses dates in words. libcloud is large, and only for salt-cloud.
  printf '%s\n' "$@" | uv pip compile - -q --python-version 3.11 --python-platform linux --no-header --no-annotate \
    --no-emit-package timelib --no-emit-package apache-libcloud >"$work/versions"
  grep -E '^(salt|contextvars)==' "$work/versions" >"$work/sources" || true
  grep -vxFf "$work/sources" "$work/versions" >"$work/wheels"
  for machine in x86_64 aarch64; do
    pip download -q --no-deps -d "$work/files" --only-binary :all: --python-version 3.11 -r "$work/wheels" \
      --platform "manylinux2014_$machine" --platform "manylinux_2_28_$machine" --platform "manylinux_2_34_$machine"
  done
  [ ! -s "$work/sources" ] || pip download -q --no-deps -d "$work/files" -r "$work/sources"
  while IFS= read -r line; do
    printf '%s' "$line"
    find "$work/files" -iname "$(printf '%s' "${line%==*}" | tr - '?')-${line#*==}[-.]*" -exec sha256sum {} + |
      sort | awk '{ printf " --hash=sha256:%s", $1 }'
    echo
  done <"$work/versions" >"$file"
}

pin 3008.txt 'salt==3008.*'
pin 3006.txt 'salt==3006.*'
pin build.txt pip setuptools wheel looseversion packaging importlib-metadata
