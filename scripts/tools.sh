# Installers shared by the tasks. What does not come from apt goes into $TOKWATT_TOOLS.
export TOKWATT_TOOLS=${TOKWATT_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/tokwatt}
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

need_packages() {
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# need_unpacked PACKAGE: a Debian package's files in $TOKWATT_TOOLS/PACKAGE. Installing a server would also start it.
need_unpacked() {
  local home=$TOKWATT_TOOLS/$1
  [[ -d $home/usr ]] && return
  mkdir -p "$home"
  as_root apt-get update -qq
  (cd "$home" && apt-get download -qq -o APT::Sandbox::User=root "$1" && dpkg-deb -x "$1"_*.deb . && rm "$1"_*.deb)
}

# need_python NAME REQUIREMENTS-FILE: a virtual environment in $TOKWATT_TOOLS/NAME.
need_python() {
  local home=$TOKWATT_TOOLS/$1
  cmp -s "$2" "$home/installed" && return
  need_packages python3 python3-venv ca-certificates
  python3 -m venv "$home"
  "$home/bin/pip" install -q -r "$2"
  cp "$2" "$home/installed"
}

# need_conda NAME SPEC...: conda-forge's packages in $TOKWATT_TOOLS/NAME.
need_conda() {
  local home=$TOKWATT_TOOLS/$1
  shift
  [[ -f $home/installed && $(<"$home/installed") == "$*" ]] && return
  need_python python scripts/requirements.txt
  echo "Installing $* from conda-forge" >&2
  "$TOKWATT_TOOLS/python/bin/python" scripts/conda_install.py "$home" "$@"
  echo "$*" >"$home/installed"
}

need_compiler() {
  # Debian 12's default Boost is too old, and Ubuntu 24.04's is 1.83.
  local boost=libboost-dev
  [[ $(. /etc/os-release && echo "${VERSION_CODENAME:-}") == bookworm ]] && boost=libboost1.81-dev
  need_packages g++ cmake ninja-build ccache "$boost" libssl-dev libsqlite3-dev libyaml-cpp-dev libcli11-dev \
    libfmt-dev nlohmann-json3-dev libminizip-dev zlib1g-dev libgtest-dev
}

# A Node that is already there keeps its own npm, with which Debian's would conflict.
need_node() { command -v node >/dev/null && command -v npm >/dev/null || need_packages nodejs npm ca-certificates; }

# The libraries, linters and test runner of web/.
need_node_modules() {
  need_node
  [[ web/node_modules/.package-lock.json -nt web/package-lock.json ]] ||
    npm --prefix web ci --ignore-scripts --no-audit --no-fund --loglevel=error
}

# need_browser chromium|firefox. Ubuntu ships them only as snaps, which a container cannot run, so there Playwright
# installs its own.
need_browser() {
  local -A programs=([chromium]='chromium-headless-shell chromium google-chrome' [firefox]=firefox-esr)
  local name=${1:-chromium}
  type -P ${programs[$name]} | grep -q . && return
  if [[ $(. /etc/os-release && echo "$ID") == ubuntu ]]; then
    web/node_modules/.bin/playwright install --with-deps --only-shell "$name"
  else
    need_packages "${programs[$name]%% *}"
  fi
}

configure() {
  need_compiler
  if [[ -z ${TOKWATT_WEB_ASSETS:-} ]]; then
    need_node
    need_packages emscripten
  fi
  [[ -f build/build.ninja ]] || cmake --preset release --log-level=WARNING
}

# build [TARGET...]
build() {
  configure
  cmake --build --preset release --target "${@:-all}"
}

# Adds tokwatt-mpi to the build.
with_mpi() {
  configure
  need_packages libopenmpi-dev openmpi-bin
  grep -q TOKWATT_MPI:BOOL=ON build/CMakeCache.txt || cmake --preset release --log-level=WARNING -DTOKWATT_MPI=ON
}

# llama.cpp's server, and the library that writes models for it.
need_llama_cpp() {
  need_conda llama 'llama.cpp ==9222 cpu*'
  need_python gguf tests/llama/requirements.txt
}

# A real model and its tokenizer from Hugging Face, for the benchmarks.
need_small_model() {
  need_python converter bench/clients/small_model.txt
  [[ -f $TOKWATT_TOOLS/small-model/model.gguf ]] ||
    "$TOKWATT_TOOLS/converter/bin/python" bench/clients/small_model.py "$TOKWATT_TOOLS/small-model"
}

# From conda-forge, so that every distribution formats alike; version 22 also skips system headers, which is far quicker.
need_clang_tools() { need_conda clang 'clang-tools=22.1' 'clang-22=22.1'; }
