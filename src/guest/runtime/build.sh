# Makes /.bake-out: a Python with Salt that runs from /.bake/runtime on any Linux image.
# Runs on Debian 12. $1 is the file of pins, beside build.txt.
set -eu
out=/.bake-out
home=/.bake/runtime
site=$out/lib/python3/dist-packages

apt-get -q update
apt-get -q -y --no-install-recommends install python3 python3-pip-whl python3-distutils patchelf

mkdir -p $out/bin $site
cp /usr/bin/python3.11 $out/bin/python
cp -rL /usr/lib/python3.11 $out/lib/
rm -rf $out/lib/python3.11/EXTERNALLY-MANAGED $out/lib/python3.11/sitecustomize.py $out/lib/python3.11/test

install() {
  PYTHONPATH=/tmp/build python3 "$(echo /usr/share/python-wheels/pip-*.whl)/pip" install -q \
    --no-deps --require-hashes --no-build-isolation --no-compile "$@"
}
install --target /tmp/build -r "$(dirname "$1")/build.txt"
install --target $site -r "$1"
cp -r /tmp/build/pip /tmp/build/pip-*.dist-info $site
rm -rf $site/bin
printf '/.bake/guest\n/.bake/extensions\n' >$site/bake.pth

# Every shared library comes along, the C library too: the image's may be older, or musl.
{
  find $out -type f \( -name '*.so' -o -name '*.so.*' -o -name python \) -exec ldd {} + 2>/dev/null |
    awk -v out=$out '$2 == "=>" && $3 ~ "^/" && index($3, out) != 1 { print $3 }'
  ldconfig -p | awk '$1 ~ /^lib(gcc_s|nss_files|nss_dns|nss_compat|resolv|crypt|util|rt|dl|pthread)\.so\./ { print $NF }'
} | sort -u | xargs cp -L -t $out/lib
loader=$(patchelf --print-interpreter $out/bin/python)
cp -L "$loader" $out/lib/
patchelf --set-interpreter "$home/lib/$(basename "$loader")" --force-rpath --set-rpath $home/lib $out/bin/python

# Some packages ship examples that do not compile; they are never imported.
find $out -name __pycache__ -prune -exec rm -rf {} +
python3 -m compileall -qq -j0 --invalidation-mode unchecked-hash -s $out -p $home $out/lib || true
test -n "$(find $site/salt/__pycache__ -name 'state.*.pyc')"
