#!/usr/bin/env bash
# Sets up pointuq-edge on a Jetson with JetPack 6.1 or later, or 7. Run it as a user who may sudo.
#
#   export/setup_jetson.sh [--dry-run] [BUNDLE]
#
# BUNDLE is what `pointuq-edge export --target jetson-orin` or `jetson-thor` wrote. Without it, the engine is
# built for the shipped float32 model. VENV names the environment to make (default: .venv in the clone).
set -euo pipefail

dry_run=false
if [[ ${1-} == --dry-run ]]; then
  dry_run=true
  shift
fi
clone=$(cd "$(dirname "$0")/.." && pwd)
venv=${VENV:-$clone/.venv}
release_file=${TEGRA_RELEASE:-/etc/nv_tegra_release}

fail() {
  echo "error: $1" >&2
  exit 1
}

run() {
  echo "+ $*"
  $dry_run || "$@"
}

[[ -r $release_file ]] || fail "$release_file is missing, so this is not a Jetson. Elsewhere, run: pip install ."
[[ $(head -n 1 "$release_file") =~ R([0-9]+)\ \(release\),\ REVISION:\ ([0-9]+) ]] ||
  fail "$release_file names no release. Flash JetPack 6.1 or later."
l4t=${BASH_REMATCH[1]} revision=${BASH_REMATCH[2]}

# JetPack 6.1 is L4T 36.4. The bindings must match the major version of the board's CUDA.
if ((l4t == 36 && revision >= 4)); then
  pins=("cuda-bindings>=12.8,<13" "numpy<2")
elif ((l4t >= 38)); then
  pins=("cuda-bindings>=13,<14")
else
  fail "L4T $l4t.$revision has no TensorRT 10.3. Flash JetPack 6.1 or later."
fi

run sudo apt-get update
run sudo apt-get install --yes build-essential python3-dev python3-venv python3-libnvinfer
# TensorRT comes from apt, for the system's Python, so the environment must see the system's packages.
run /usr/bin/python3 -m venv --system-site-packages "$venv"
run "$venv/bin/python" -m pip install --upgrade pip
run "$venv/bin/python" -m pip install "${clone}[tensorrt,formats]" "${pins[@]}"
run "$venv/bin/pointuq-edge" build-engine "$@"
run "$venv/bin/pointuq-edge" doctor ${1:+--model "$1"}
echo "Next: $venv/bin/pointuq-edge bench${1:+ --model $1}"
