# shellcheck shell=bash
# Sourced by the other scripts: installs what is missing, and builds.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

build_packages=(ccache cmake g++ libcli11-dev libeigen3-dev libfmt-dev libhwy-dev libminizip-dev libsqlite3-dev
  libutf8proc-dev libxxhash-dev libzstd-dev ninja-build nlohmann-json3-dev pkg-config robin-map-dev zlib1g-dev
  libbenchmark-dev libgmock-dev libgtest-dev librapidcheck-dev)

# Installs those of the named Debian packages that are missing. Where it cannot, it lists them and fails.
install_packages() {
  local package missing=() as_root=()
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here, so going on in the hope that these Debian packages' equivalents exist: $*" >&2
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null) =~ ^installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq || true # One broken source should not stop the install.
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" \
    >/dev/null && return
  echo "Could not install them. As root, run: apt-get install ${missing[*]}" >&2
  return 1
}

# A development build compiles for one CUDA architecture: this machine's GPU, or else sm_90.
cuda_architecture() {
  local capability
  capability=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | head -n 1) || true
  if [[ $capability =~ ^[0-9]+\.[0-9]$ ]]; then echo "${capability/./}"; else echo 90; fi
}

prepare_build() {
  install_packages "${build_packages[@]}"
  if command -v ccache >/dev/null; then
    export CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$root
  fi
}

# Usage: build PRESET [TARGET...]
build() {
  local preset=$1
  shift
  prepare_build
  (
    cd "$root" || exit
    CUDAARCHS=${CUDAARCHS:-$(cuda_architecture)} cmake --preset "$preset" --log-level=WARNING \
      ${INCERTA_STRICT:+"-DINCERTA_STRICT=$INCERTA_STRICT"} >/dev/null &&
      cmake --build --preset "$preset" --parallel "$(nproc)" --target "${@:-all}"
  ) >&2
}

# Usage: python_environment NAME PIP_ARGUMENT...  Makes build/NAME once, and installs into it.
python_environment() {
  local folder=$root/build/$1
  shift
  install_packages python3-venv python3-dev
  [[ -x $folder/bin/pip ]] || python3 -m venv "$folder"
  echo "Installing Python packages into $folder" >&2
  "$folder/bin/pip" install --quiet --no-compile "$@" >&2
}

# Usage: build_wheel PYTHON  Leaves one wheel for that interpreter in build/wheel/dist.
# It has the compiler and the options of the release preset, so that ccache gives it that build's objects.
build_wheel() {
  prepare_build
  rm -rf "$root/build/wheel/dist"
  echo "Building the wheel" >&2
  CXX=${CXX:-c++} CUDAARCHS=${CUDAARCHS:-$(cuda_architecture)} "$1" -m pip wheel --quiet --no-deps "$root" \
    --wheel-dir "$root/build/wheel/dist" --config-settings build-dir=build/wheel \
    --config-settings cmake.define.INCERTA_BUILD_TESTS=ON \
    --config-settings "cmake.define.INCERTA_STRICT=${INCERTA_STRICT:-OFF}" >&2
}

# Usage: install_wheel NAME PIP_ARGUMENT...  A `python_environment` that also has the package, as it is now.
install_wheel() {
  python_environment "$@"
  build_wheel "$root/build/$1/bin/python"
  "$root/build/$1/bin/pip" install --quiet --force-reinstall --no-deps "$root"/build/wheel/dist/*.whl >&2
}
