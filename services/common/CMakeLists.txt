rollcall_library(common
  SOURCES address.cc documents.cc files.cc json.cc packing.cc proto_json.cc selector.cc subprocess.cc
          text.cc times.cc version.cc yaml.cc
  PUBLIC rollcall::interfaces absl::flat_hash_map absl::flat_hash_set absl::synchronization
         absl::cleanup absl::random_random Threads::Threads
  PRIVATE simdjson::simdjson yaml-cpp PkgConfig::lz4 ZLIB::ZLIB)
target_compile_definitions(rollcall_common PUBLIC ROLLCALL_VERSION="${PROJECT_VERSION}")
