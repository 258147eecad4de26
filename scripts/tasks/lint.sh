# Check includes, formatting, clang-tidy, Ruff, mypy, ESLint and tsc
need_clang_tools
need_python python scripts/requirements.txt
PATH=$TOKWATT_TOOLS/clang/bin:$TOKWATT_TOOLS/python/bin:$PATH
with_mpi
# The flags are GCC's, and GCC 12's own std::stable_sort calls a deprecated function.
tidy() {
  xargs -P "$CMAKE_BUILD_PARALLEL_LEVEL" -n 1 clang-tidy -p build --quiet \
    --extra-arg=-I"$PWD/src" --extra-arg=-Wno-unknown-warning-option --extra-arg=-Wno-deprecated-declarations
}

python scripts/check_includes.py
git ls-files '*.cpp' '*.hpp' | xargs clang-format --dry-run -Werror
ruff format -q --check .
ruff check -q .
git ls-files '*.py' ':!tests' | xargs mypy
need_node_modules
npm --prefix web run --silent lint
# Each batch of the build, and then every file that is in none, but for the frozen sources of a release.
mapfile -t batches < <(sed -n 's|^ *"file": "\(.*/Unity/.*\)",\?$|\1|p' build/compile_commands.json)
{
  printf '%s\n' "${batches[@]}"
  git ls-files '*.cpp' ':!tests/release' | sed "s|^|$PWD/|" | grep -vxF -f <(sed -n 's/^#include "\(.*\)"$/\1/p' "${batches[@]}")
} | tidy
