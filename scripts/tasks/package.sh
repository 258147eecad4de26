# Build dist/tokwatt for glibc 2.28, with a wheel, a tarball and a .deb, and test them
need_conda release gxx_impl_linux-64=12 sysroot_linux-64=2.28 libopenssl-static=3.6 yaml-cpp-static=0.7 \
  libboost-devel=1.83 cli11=2.3 fmt=9.1 nlohmann_json=3.11 libsqlite zlib=1.3
need_python python scripts/requirements.txt
need_packages cmake ninja-build ccache binutils file git libsqlite3-dev libminizip-dev emscripten
need_node_modules
toolchain=$TOKWATT_TOOLS/release
compiler=$toolchain/bin/x86_64-conda-linux-gnu-g++
mkdir -p build/package
"$TOKWATT_TOOLS/python/bin/python" packaging/notices.py "$toolchain" >build/package/THIRD-PARTY-LICENSES

# conda-forge's own specs would have the program look for its libraries in the toolchain's folder first.
"$compiler" -dumpspecs >build/package/plain.specs
# conda-forge has no static SQLite or minizip. Debian's call nothing that glibc 2.28 lacks, or the link would fail.
cmake -S . -B build/package -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release -DTOKWATT_TESTS=OFF \
  -DCMAKE_CXX_COMPILER="$compiler" -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_PREFIX_PATH="$toolchain" \
  -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON -DCMAKE_EXE_LINKER_FLAGS="-s -specs=$PWD/build/package/plain.specs" \
  -DSQLite3_LIBRARY="$(dpkg -L libsqlite3-dev | grep 'libsqlite3\.a$')" \
  -DMINIZIP_ARCHIVE="$(dpkg -L libminizip-dev | grep 'libminizip\.a$')" -DMINIZIP_HEADERS=/usr/include/minizip \
  -DTOKWATT_NOTICES="$PWD/build/package/THIRD-PARTY-LICENSES"
cmake --build build/package --target tokwatt
(cd build/package && rm -rf packages && cpack -B packages >/dev/null)

rm -rf dist
mkdir dist
cp build/package/{tokwatt,THIRD-PARTY-LICENSES,packages/*.tar.gz,packages/*.deb} dist
TOKWATT_PROGRAM=dist/tokwatt "$TOKWATT_TOOLS/python/bin/hatchling" build --target wheel
(cd dist && sha256sum -- * >../build/package/SHA256SUMS && mv ../build/package/SHA256SUMS .)
"$TOKWATT_TOOLS/python/bin/pytest" tests/package
ls -l dist
