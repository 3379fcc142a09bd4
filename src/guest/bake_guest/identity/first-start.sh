#!/bin/sh
# Makes the keys and ids that bake left out of this image, then runs its arguments.
# A file that is already there, mounted or from an earlier start, is kept.

# make_file MAKER PATH DRAFT: writes DRAFT, and puts the public half, if any, in its place.
make_file() {
  case $1 in
    machine-id)
      if present /etc/machine-id; then cat /etc/machine-id; else tr -d - </proc/sys/kernel/random/uuid; fi >"$3" ;;
    ssh-*)
      ssh-keygen -q -t "${1#ssh-}" -N '' -C '' -f "$3" && publish "$3.pub" "$2.pub" ;;
    snakeoil)
      host=$(uname -n)
      problem=$(openssl req -x509 -newkey rsa:2048 -nodes -days 3650 -subj "/CN=$host" \
        -addext "subjectAltName=DNS:$host" -keyout "$3" -out "$3.pub" 2>&1) || { echo "$problem" >&2; return 1; }
      publish "$3.pub" /etc/ssl/certs/ssl-cert-snakeoil.pem ;;
    rndc)
      secret=$(head -c 32 /dev/urandom | base64) &&
        printf 'key "rndc-key" {\n\talgorithm hmac-sha256;\n\tsecret "%s";\n};\n' "$secret" >"$3" ;;
    *) return 1 ;;
  esac
}

publish() { chmod 644 "$1" && mv -f "$1" "$2"; }

# systemd writes "uninitialized" where it has no machine id yet.
present() { [ -s "$1" ] && ! grep -qsx uninitialized "$1"; }

# A subshell, so that the command gets the umask, variables and input that it would get with no wrapper.
(
  umask 077
  PATH=/usr/sbin:/usr/bin:/sbin:/bin:$PATH
  while read -r maker owner group mode path; do
    if [ "$maker" = '#' ] || present "$path"; then continue; fi
    # Renamed once whole, so that a start that is cut short leaves no half key for the next one to trust.
    draft=$path.first-start
    rm -f "$draft" "$draft.pub"
    make_file "$maker" "$path" "$draft" </dev/null &&
      chown "$owner:$group" "$draft" && chmod "$mode" "$draft" && mv -f "$draft" "$path" && continue
    echo "first-start: could not make $path; mount one there, or start as root on a writable root" >&2
  done </usr/local/lib/bake/first-start.list
)

exec "$@"
