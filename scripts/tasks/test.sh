# Build, then run every test
need_python python scripts/requirements.txt
need_unpacked prometheus
need_llama_cpp
need_packages openssl iproute2
with_mpi
build
ctest --preset release --parallel "$(nproc)"
"$TOKWATT_TOOLS/python/bin/pytest" -n "$(nproc)"
need_node_modules
need_browser chromium
need_browser firefox
npm --prefix web run --silent test
