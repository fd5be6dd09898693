find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(absl REQUIRED)
find_package(Protobuf REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(PostgreSQL REQUIRED)
find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(ZLIB REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(CLI11 REQUIRED)
find_package(gRPC REQUIRED)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED) # gRPC's own target may be for another machine.
find_library(JQ_LIBRARY jq REQUIRED) # Debian 12 has no pkg-config file for it.
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET liblz4)
pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)

# Each shared library costs time and memory at every start, so these are linked from their static
# archives. OpenSSL and zlib stay shared, because libcurl and libpq load them anyway.
function(rollcall_prefer_archive target property library)
  string(REGEX REPLACE "\\.so[.0-9]*$" ".a" archive "${library}")
  if(EXISTS "${archive}")
    set_target_properties(${target} PROPERTIES ${property} ${archive})
  endif()
endfunction()

if(NOT ROLLCALL_SANITIZE)
  get_directory_property(targets IMPORTED_TARGETS)
  list(FILTER targets INCLUDE REGEX "^(absl::|gRPC::|protobuf::libprotobuf$|c-ares::|SQLite::|yaml-cpp$)")
  foreach(target IN LISTS targets)
    foreach(property IMPORTED_LOCATION IMPORTED_LOCATION_NONE IMPORTED_LOCATION_RELEASE)
      get_target_property(library ${target} ${property})
      rollcall_prefer_archive(${target} ${property} ${library})
    endforeach()
  endforeach()
  set_property(TARGET protobuf::libprotobuf APPEND PROPERTY INTERFACE_LINK_LIBRARIES ZLIB::ZLIB)

  find_library(RE2_LIBRARY re2 REQUIRED)
  rollcall_prefer_archive(re2::re2 INTERFACE_LINK_LIBRARIES ${RE2_LIBRARY})
  rollcall_prefer_archive(PkgConfig::lz4 INTERFACE_LINK_LIBRARIES ${pkgcfg_lib_lz4_lz4})
  rollcall_prefer_archive(PkgConfig::jemalloc INTERFACE_LINK_LIBRARIES ${pkgcfg_lib_jemalloc_jemalloc})
endif()

# The Debian packages whose archives or headers become part of the program. Their licences are
# installed with it.
set(ROLLCALL_COMPILED_IN
    libabsl-dev libc-ares-dev libcli11-dev libgrpc++-dev libgrpc-dev libjemalloc-dev liblz4-dev
    libprotobuf-dev libre2-dev libsqlite3-dev libyaml-cpp-dev nlohmann-json3-dev)
