# The part that the installed client needs.
rollcall_library(base INSTALLED
  SOURCES address.cc files.cc text.cc times.cc
  PUBLIC rollcall::interfaces
  PRIVATE absl::cleanup absl::random_random ZLIB::ZLIB)
target_compile_definitions(rollcall_base PUBLIC $<BUILD_INTERFACE:ROLLCALL_VERSION="${PROJECT_VERSION}">)

rollcall_library(common
  SOURCES documents.cc json.cc packing.cc proto_json.cc selector.cc settings_file.cc subprocess.cc
          version.cc yaml.cc
  PUBLIC rollcall::base absl::flat_hash_map absl::flat_hash_set absl::synchronization
         absl::cleanup absl::random_random Threads::Threads
  PRIVATE simdjson::simdjson yaml-cpp PkgConfig::lz4)
