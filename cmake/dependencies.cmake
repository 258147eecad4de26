# Everything is linked statically, so that the binary can be copied to a GPU host with only libc and libm.
set(OPENSSL_USE_STATIC_LIBS ON)
find_package(OpenSSL REQUIRED)
find_package(Threads REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

find_library(SQLite3_LIBRARY libsqlite3.a REQUIRED)
find_package(SQLite3 REQUIRED)

find_library(YAML_CPP_ARCHIVE libyaml-cpp.a REQUIRED)
find_path(YAML_CPP_HEADERS yaml-cpp/yaml.h REQUIRED)
add_library(yaml::static STATIC IMPORTED)
set_target_properties(yaml::static PROPERTIES IMPORTED_LOCATION ${YAML_CPP_ARCHIVE}
                                              INTERFACE_INCLUDE_DIRECTORIES ${YAML_CPP_HEADERS})

set(ZLIB_USE_STATIC_LIBS ON)
find_package(ZLIB REQUIRED)
find_library(MINIZIP_ARCHIVE libminizip.a REQUIRED)
find_path(MINIZIP_HEADERS unzip.h PATH_SUFFIXES minizip REQUIRED)
add_library(minizip::static STATIC IMPORTED)
set_target_properties(minizip::static PROPERTIES IMPORTED_LOCATION ${MINIZIP_ARCHIVE}
                      INTERFACE_INCLUDE_DIRECTORIES ${MINIZIP_HEADERS} INTERFACE_LINK_LIBRARIES ZLIB::ZLIB)
