#!/usr/bin/env bash
# Builds wheels of the last commit for x86-64 and 64-bit Arm into dist/, and installs and runs each. It needs x86-64.
#
#   export/wheels.sh PYTHON_VERSION...
#
# They are built against glibc 2.28 and carry their own C++ library, so they load on Ubuntu 20.04 and later.
set -euo pipefail
clone=$(cd "$(dirname "$0")/.." && pwd)
work=$clone/build/wheels
tools=$work/tools
glibc=2.28

environment() {
  [[ -d $1 ]] || micromamba create --quiet --yes --channel conda-forge --prefix "$@"
}

# Prints the path of a Python for this machine and version. An Arm one is emulated, on the old glibc itself.
python_for() {
  local machine=$1 version=$2 home=$work/$1-$2
  environment "$home" --platform "linux-${machine#x86_}" "python=$version" pip >&2
  local command="'$home/bin/python$version'"
  if [[ $machine == aarch64 ]]; then
    # Python takes the script for its own executable, so its child processes are emulated too.
    command="qemu-aarch64 -L '$tools/aarch64-conda-linux-gnu/sysroot' -cpu cortex-a76 -0 \"\$0\" $command"
  fi
  printf '#!/bin/sh\nexec %s "$@"\n' "$command" >"$home/bin/run-python"
  chmod +x "$home/bin/run-python"
  echo "$home/bin/run-python"
}

environment "$tools" gxx_impl_linux-{64,aarch64}=14 sysroot_linux-{64,aarch64}=$glibc python pip
# These compilers would point every library at their own folder.
sed -i 's/-rpath [^ }]*//' "$tools"/lib/gcc/*/*/specs
"$tools/bin/python" -m pip install --quiet "auditwheel>=6.4" patchelf

# Without cached bytecode, each emulated start would compile all of its imports again.
unset PYTHONDONTWRITEBYTECODE PYTHONPATH
for version in "$@"; do
  for machine in x86_64 aarch64; do
    echo "== Python $version on $machine"
    python=$(python_for $machine "$version")
    rm -rf "$work/scratch" && mkdir "$work/scratch" && cd "$work/scratch"
    git -C "$clone" archive --prefix source/ HEAD | tar x
    CXX=$tools/bin/$machine-conda-linux-gnu-g++ LDFLAGS="-static-libstdc++ -Wl,--exclude-libs,ALL" \
      CMAKE_GENERATOR="Unix Makefiles" CMAKE_ARGS="-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=$machine" \
      "$python" -m pip wheel --quiet --no-deps --wheel-dir built ./source
    # auditwheel tags it with the oldest glibc that the library's symbols allow.
    PATH=$tools/bin:$PATH auditwheel repair built/*.whl
    "$python" -m pip uninstall --quiet --yes pointuq-edge
    "$python" -m pip install --quiet --no-compile --only-binary :all: wheelhouse/*.whl
    "$python" "$clone/.ci/check_install.py"
    mkdir -p "$clone/dist" && mv wheelhouse/*.whl "$clone/dist"
  done
done
ls "$clone/dist"
